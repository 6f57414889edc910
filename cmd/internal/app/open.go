package app

import (
	"context"
	"slices"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/internal/lookup"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers"
)

// OpenStore opens a store without making a request to it.
func (a *App) OpenStore(ctx context.Context, location providers.Location) (lockfile.Store, error) {
	store, err := providers.Open(lookup.WithLog(ctx, a.Log), location)
	if err != nil && !cause.Is[*lockfile.StoreError](err) {
		return nil, &config.Error{Problem: err.Error()}
	}
	return store, err
}

// Lock returns the lock that target names in the store.
func (a *App) Lock(store lockfile.Store, target config.Target) (*lockfile.Lock, error) {
	return lockfile.New(store, target.Name, lockfile.WithNamespace(target.Namespace), lockfile.WithLogger(a.Log))
}

// OpenLocks returns the locks that the targets name, which are in one store.
// openLocks returns the locks of the command line, in the order given.
func (a *App) OpenLocks(ctx context.Context, targets ...config.Target) ([]*lockfile.Lock, error) {
	store, err := a.OpenStore(ctx, targets[0].Location)
	if err != nil {
		return nil, err
	}
	var locks []*lockfile.Lock
	for _, target := range targets {
		lock, err := a.Lock(store, target)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(locks, func(other *lockfile.Lock) bool { return other.Key() == lock.Key() }) {
			return nil, config.Usage(lock.URL()+" is named twice", "name each lock once; to both read and write one, take it without --shared")
		}
		locks = append(locks, lock)
	}
	return locks, nil
}
