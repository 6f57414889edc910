package lockfile_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/schedule"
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

func ExampleLock_Run_pool() {
	ctx := context.Background()
	lock, err := lockfile.New(&storetest.Memory{}, "staging")
	if err != nil {
		log.Fatal(err)
	}
	// Somebody has the blue environment.
	if _, err := lock.Acquire(ctx, lockfile.Options{Pool: []string{"blue"}}); err != nil {
		log.Fatal(err)
	}

	either := lockfile.Options{Pool: []string{"blue", "green"}, Wait: time.Hour}
	err = lock.Run(ctx, lockfile.RunOptions{Options: either}, func(_ context.Context, lease *lockfile.Lease) error {
		fmt.Println("testing on", lease.Slot())
		return nil
	})
	fmt.Println(err)
	// Output:
	// testing on green
	// <nil>
}

// Every host may call this when its own timer fires. One of them does the work.
func ExampleLock_Run_schedule() {
	lock, err := lockfile.New(&storetest.Memory{}, "statements")
	if err != nil {
		log.Fatal(err)
	}
	yearly, err := schedule.Cron("CRON_TZ=UTC 0 6 2 1 *")
	if err != nil {
		log.Fatal(err)
	}
	for _, host := range []string{"web-1", "web-2"} {
		err := lock.Run(context.Background(), lockfile.RunOptions{Schedule: yearly}, func(context.Context, *lockfile.Lease) error {
			fmt.Println(host, "sends the statements")
			return nil
		})
		if errors.Is(err, lockfile.ErrSkipped) {
			fmt.Println(host, "has nothing to do")
		} else if err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// web-1 sends the statements
	// web-2 has nothing to do
}

// Every host runs this. Whichever is alive makes the retry, and the others skip.
func ExampleLock_Run_retries() {
	lock, err := lockfile.New(&storetest.Memory{}, "statements")
	if err != nil {
		log.Fatal(err)
	}
	yearly, err := schedule.Cron("CRON_TZ=UTC 0 6 2 1 *")
	if err != nil {
		log.Fatal(err)
	}
	options := lockfile.RunOptions{Schedule: yearly, Retries: 2, RetryDelay: time.Millisecond}
	err = lock.Run(context.Background(), options, func(_ context.Context, lease *lockfile.Lease) error {
		fmt.Println("attempt", lease.Attempt(), "for", lease.ScheduledAt().Format("2 January"))
		if lease.Attempt() == 1 {
			return errors.New("the mail server is down")
		}
		return nil
	})
	fmt.Println("error:", err)
	// Output:
	// attempt 1 for 2 January
	// attempt 2 for 2 January
	// error: <nil>
}

// Every replica of a service runs this loop. One leads, and the others wait in line.
func ExampleLock_Run_leader() {
	lock, err := lockfile.New(&storetest.Memory{}, "scheduler")
	if err != nil {
		log.Fatal(err)
	}
	leading := make(chan string)
	replica := func(ctx context.Context, name string) {
		// Keep asks for a fence, by which a database can refuse a leader that has been replaced.
		options := lockfile.RunOptions{Options: lockfile.Options{Wait: lockfile.Forever, Keep: true}}
		for ctx.Err() == nil {
			err := lock.Run(ctx, options, func(ctx context.Context, lease *lockfile.Lease) error {
				leading <- fmt.Sprint(name, " leads with fence ", lease.Fence())
				<-ctx.Done() // serve until the shutdown, or the loss of the lease
				return nil
			})
			// After a loss the replica stands in line again. Waiting does not cure any other error.
			if ctx.Err() == nil && !errors.Is(err, lockfile.ErrLost) {
				log.Fatal(err)
			}
		}
	}

	var replicas sync.WaitGroup
	start := func(name string) (shutDown func()) {
		ctx, cancel := context.WithCancel(context.Background())
		replicas.Go(func() { replica(ctx, name) })
		return cancel
	}
	stopA := start("a")
	fmt.Println(<-leading)
	stopB := start("b")
	stopA()
	fmt.Println(<-leading)
	stopB()
	replicas.Wait()
	// Output:
	// a leads with fence 1
	// b leads with fence 2
}

func ExampleLock_Hold() {
	ctx := context.Background()
	lock, err := lockfile.New(&storetest.Memory{}, "index")
	if err != nil {
		log.Fatal(err)
	}
	rebuild := func(ctx context.Context, fence uint64) error {
		fmt.Println("rebuilding with fence", fence)
		return ctx.Err()
	}

	// Only a kept lock gives out fences, and records how its runs ended.
	lease, err := lock.Hold(ctx, lockfile.RunOptions{Options: lockfile.Options{Keep: true, Wait: time.Minute}})
	if err != nil {
		log.Fatal(err)
	}
	result := rebuild(lease.Context(), lease.Fence())
	// Release returns the result, unless the lock was lost meanwhile.
	if err := lease.Release(result); err != nil {
		log.Fatal(err)
	}

	status, err := lock.Status(ctx)
	fmt.Println(status.LastRun.Outcome, err)
	// Output:
	// rebuilding with fence 1
	// succeeded <nil>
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
