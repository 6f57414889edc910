// This program is built in a module of its own.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/gcs"
)

func main() {
	ctx := context.Background()
	store, err := gcs.Open(ctx, gcs.Config{Bucket: os.Getenv("CLOUDLOCK_BUCKET"), Endpoint: os.Getenv("CLOUDLOCK_ENDPOINT")})
	if err != nil {
		log.Fatal(err)
	}
	lock, err := lockfile.New(store, "job")
	if err != nil {
		log.Fatal(err)
	}
	err = lock.Run(ctx, lockfile.RunOptions{}, func(ctx context.Context, lease *lockfile.Lease) error {
		_, err := lock.Acquire(ctx, lockfile.Options{})
		if busy, ok := errors.AsType[*lockfile.BusyError](err); ok && busy.Status.Holder.ID == lease.ID() {
			fmt.Println("held")
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}
