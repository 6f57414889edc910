package lockfile_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/storetest"
)

func ExampleLock_Run() {
	ctx := context.Background()
	store := &storetest.Memory{} // or gcs.Open, s3.Open and so on
	lock, err := lockfile.New(store, "backup", lockfile.WithNamespace("prod"))
	if err != nil {
		log.Fatal(err)
	}

	options := lockfile.RunOptions{Options: lockfile.Options{Command: "backup"}}
	err = lock.Run(ctx, options, func(ctx context.Context, _ *lockfile.Lease) error {
		fmt.Println("holding", lock.URL()) // ctx ends if the lease is lost

		// Meanwhile, on another host:
		err := lock.Run(ctx, options, func(context.Context, *lockfile.Lease) error { return nil })
		if busy, ok := errors.AsType[*lockfile.BusyError](err); ok {
			fmt.Println("busy with", busy.Status.Holder.Command)
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// holding mem://test/prod/backup
	// busy with backup
	// <nil>
}

func ExampleLock_Run_once() {
	lock, err := lockfile.New(&storetest.Memory{}, "migrate")
	if err != nil {
		log.Fatal(err)
	}
	for _, version := range []string{"v7", "v7", "v8"} {
		err := lock.Run(context.Background(), lockfile.RunOptions{Once: version}, func(_ context.Context, lease *lockfile.Lease) error {
			fmt.Println("migrating to", version, "with fence", lease.Fence())
			return nil
		})
		if _, skipped := errors.AsType[*lockfile.SkippedError](err); skipped {
			fmt.Println(version, "is done")
		}
	}
	// Output:
	// migrating to v7 with fence 1
	// v7 is done
	// migrating to v8 with fence 2
}

func ExampleLock_Acquire() {
	ctx := context.Background()
	lock, err := lockfile.New(&storetest.Memory{}, "deploy")
	if err != nil {
		log.Fatal(err)
	}
	status, err := lock.Acquire(ctx, lockfile.Options{TTL: 10 * time.Minute, Wait: time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	id := status.Holder.ID

	status, err = lock.Extend(ctx, id, time.Hour)
	fmt.Println(status.State, status.ExpiresIn, err)
	fmt.Println(lock.Release(ctx, id))
	fmt.Println(lock.Release(ctx, id))
	// Output:
	// held 1h0m0s <nil>
	// <nil>
	// not holding mem://test/deploy: the lock object is gone
}

func ExampleLock_Unlock() {
	ctx := context.Background()
	store := &storetest.Memory{}
	lock, err := lockfile.New(store, "deploy")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := lock.Acquire(ctx, lockfile.Options{TTL: lockfile.Forever, Keep: true}); err != nil {
		log.Fatal(err)
	}

	found, err := lock.Unlock(ctx, lockfile.UnlockOptions{Now: true})
	fmt.Println("it was", found.State, err)
	locks, err := lockfile.List(ctx, store, "")
	fmt.Println("it is", locks[0].State, "with fence", locks[0].Fence, err)
	if _, err := lock.Destroy(ctx, lockfile.DestroyOptions{}); err != nil {
		log.Fatal(err)
	}
	status, err := lock.Status(ctx)
	fmt.Println("it is", status.State, "with fence", status.Fence, err)
	// Output:
	// it was held <nil>
	// it is free with fence 1 <nil>
	// it is free with fence 0 <nil>
}
