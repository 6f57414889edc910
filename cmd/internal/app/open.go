package app

import (
	"context"
	"errors"
	"slices"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers"
)

// settingHints say where each of a store's settings is given.
var settingHints = map[cause.Setting]string{
	cause.Bucket:   "set --bucket, CLOUDLOCK_BUCKET, or bucketName in the properties file",
	cause.Endpoint: "set --endpoint, CLOUDLOCK_ENDPOINT, or endpoint in the properties file",
	cause.Region:   "set --region, CLOUDLOCK_REGION, or region in the properties file",
}

// OpenStore opens a store without making a request to it.
func (a *App) OpenStore(ctx context.Context, location providers.Location) (lockfile.Store, error) {
	location.Logger = a.Log
	store, err := providers.Open(ctx, location)
	if bad, ok := errors.AsType[*cause.SettingError](err); ok {
		return nil, config.Usage(err.Error(), settingHints[bad.Setting])
	}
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
