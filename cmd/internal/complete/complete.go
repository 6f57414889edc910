// Package complete finds the names of locks and slots for a shell to offer.
package complete

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers"
)

const (
	// limit is how long a shell is kept waiting. A store that takes longer offers nothing.
	limit = 2 * time.Second
	// mostObjects bounds the listing of a bucket that holds other things too.
	mostObjects = 2000
	// sideMark is in the name of each object beside a lock, after the lock's own name.
	sideMark = ".cloudlock-"
)

// Locks returns the names that continue the one in target, as endings of it. It only
// lists, since reading every object would be slow, so a small file may be among them.
func Locks(target config.Target) []string {
	prefix := target.Key()
	return ask(target, func(ctx context.Context, store lockfile.Store) (endings []string) {
		seen := 0
		for entry, err := range store.List(ctx, prefix) {
			if seen++; err != nil || seen > mostObjects {
				break
			}
			key, _, _ := strings.Cut(entry.Key, sideMark)
			if ending, ok := strings.CutPrefix(key, prefix); ok && !entry.Opaque {
				endings = append(endings, ending)
			}
		}
		return endings
	})
}

// Slots returns the names of the slots that the lock in target has had, apart from those of readers.
func Slots(target config.Target) []string {
	return ask(target, func(ctx context.Context, store lockfile.Store) (names []string) {
		lock, err := lockfile.New(store, target.Name, lockfile.WithNamespace(target.Namespace))
		if err != nil {
			return nil
		}
		status, _ := lock.Status(ctx) // A failure leaves no slots to offer.
		for _, slot := range status.Slots() {
			if !slot.Shared {
				names = append(names, slot.Slot)
			}
		}
		return names
	})
}

// ask returns, in order, those of the words that find gives which are safe to offer. It
// does not wait for find to notice the limit, since a credential helper may not.
func ask(target config.Target, find func(context.Context, lockfile.Store) []string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	found := make(chan []string, 1)
	go func() {
		var words []string
		if store, err := providers.Open(ctx, target.Location); err == nil {
			words = find(ctx, store)
		}
		found <- words
	}()
	select {
	case <-ctx.Done():
		return nil
	case words := <-found:
		slices.Sort(words)
		return slices.DeleteFunc(slices.Compact(words), func(word string) bool { return strings.ContainsFunc(word, isSpecial) })
	}
}

// isSpecial reports whether a shell might act on a character. Anybody who can write to
// the bucket chooses the names, and not every shell's script quotes what it is offered.
func isSpecial(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-/+@:", r)
}
