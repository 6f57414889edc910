package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A Listing is the locks under a prefix.
type Listing struct {
	store lockfile.Store
	// Prefix is a URL.
	Prefix string
	// Locks has those that could be read, and Err says why there may be more.
	Locks []lockfile.Status
	Err   error
}

// List reads the locks whose names begin with the target's.
func (a *App) List(ctx context.Context, store lockfile.Store, target config.Target) Listing {
	found := Listing{store: store, Prefix: store.Traits().URL + "/" + target.Key()}
	found.Locks, found.Err = lockfile.List(ctx, store, target.Name, lockfile.WithNamespace(target.Namespace), lockfile.WithLogger(a.Log))
	return found
}

// concurrentChanges is how many locks --all changes at once.
const concurrentChanges = 16

// ChangeAll acts on every lock of a listing. It goes on past a lock that it cannot
// change, and stops when the store is failing.
func (a *App) ChangeAll(ctx context.Context, found Listing, done string, act func(context.Context, *lockfile.Lock) error) error {
	var changed atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentChanges)
	for _, status := range found.Locks {
		group.Go(func() error {
			lock, err := a.Lock(found.store, config.Target{Name: status.Key()})
			err = cmp.Or(context.Cause(ctx), err)
			if err == nil {
				err = act(ctx, lock)
			}
			switch {
			case err == nil:
				changed.Add(1)
			case cause.Is[*lockfile.ForeignError](err), cause.Is[*lockfile.BusyError](err):
				a.Log.Error(err.Error(), "hint", exit.Hint(err))
			default:
				return err
			}
			return nil
		})
	}
	err := cmp.Or(group.Wait(), found.Err)
	if missed := len(found.Locks) - int(changed.Load()); missed > 0 {
		a.Log.Error(fmt.Sprintf("%d of %s may not be %s", missed, words.Count(len(found.Locks), "lock"), done))
		return cmp.Or(err, error(exit.Status(exit.Store)))
	}
	return err
}

// OnEach acts on all locks at once, so that one which fails or is slow costs the
// others nothing. It returns one error, a lost lock before any other, and logs the rest.
func (a *App) OnEach(locks []*lockfile.Lock, act func(i int, lock *lockfile.Lock) error) error {
	errs := make([]error, len(locks))
	var group sync.WaitGroup
	for i, lock := range locks {
		group.Go(func() { errs[i] = act(i, lock) })
	}
	group.Wait()
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if len(errs) == 0 {
		return nil
	}
	worst := max(0, slices.IndexFunc(errs, cause.Is[*lockfile.LostError]))
	for i, err := range errs {
		if i != worst {
			a.Report(err)
		}
	}
	return errs[worst]
}
