package lockfile

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
)

// slots are the objects of one lock's slots, as one call sees them. Each is an
// ordinary lock, with its own lease: one record could not serve all holders, since
// Cloud Storage allows one write a second to a name.
type slots struct {
	main  *file
	files map[string]*file
}

func newSlots(main *file) *slots { return &slots{main: main, files: map[string]*file{}} }

// readWhole reads the main object, and the slots that it lists.
func (l *Lock) readWhole(ctx context.Context) (*slots, error) {
	s := newSlots(l.file())
	if err := s.main.inspect(ctx, doNothing); err != nil {
		return nil, err
	}
	return s, s.readListed(ctx, l.bucket.policy(storePatience))
}

func (s *slots) file(name string) *file {
	if s.files[name] == nil {
		s.files[name] = s.main.slotFile(name)
	}
	return s.files[name]
}

// each calls do for the named slots, several at a time, and stops at the first error.
func (s *slots) each(ctx context.Context, names []string, do func(context.Context, *file) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.main.bucket.parallel)
	for _, name := range names {
		f := s.file(name)
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return do(ctx, f)
		})
	}
	return group.Wait()
}

// read reads the named slots afresh.
func (s *slots) read(ctx context.Context, p object.Policy, names []string) error {
	p.OnFailure = nil // it is written for one goroutine
	return s.each(ctx, names, func(ctx context.Context, f *file) error { return f.look(ctx, p) })
}

// readListed reads every slot that the main object listed when it was last seen.
func (s *slots) readListed(ctx context.Context, p object.Policy) error {
	return s.read(ctx, p, s.main.listedSlots())
}

// isOutOfService reports whether a slot was last seen paused, or with no usable record.
func (s *slots) isOutOfService(name string) bool {
	f := s.files[name]
	return f != nil && (f.view().Paused() || f.isForeign())
}

// heldBy returns the slot in which id was last seen, or nil. A pending record may
// be left of an earlier attempt of the same holder, so any other comes first.
func (s *slots) heldBy(id string) *file {
	var found *file
	for _, name := range s.main.listedSlots() {
		if f := s.file(name); f.view().Record.HeldBy(id) && (found == nil || found.view().Record.Holder.Pending) {
			found = f
		}
	}
	return found
}

// statuses describes those of the named slots that have been read.
func (s *slots) statuses(names []string) []Status {
	var all []Status
	for _, name := range names {
		if f := s.files[name]; f != nil && f.Answered() {
			all = append(all, f.status())
		}
	}
	return all
}

// status describes the whole lock, as it was last seen.
func (s *slots) status() Status { return s.main.status().withSlots(s.statuses(s.known())) }

// known returns the listed slots, and then any other in which a holder has been seen. The
// list lacks such a slot if somebody has deleted the main object by hand.
func (s *slots) known() []string {
	names := slices.Clone(s.main.listedSlots())
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		if s.files[name].view().Record.HasHolder() && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// occupied returns those of the named slots in which somebody was last seen, or might be.
func (s *slots) occupied(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		v := s.file(name).view()
		return v.Record != nil && !v.Record.HasHolder() && v.HoldLeft() == 0
	})
}

// locate returns the object in which id holds a lease, or else the main one, just read.
func (s *slots) locate(ctx context.Context, p object.Policy, id string) (*file, error) {
	if err := s.main.look(ctx, p); err != nil || s.main.view().Record.HeldBy(id) {
		return s.main, err
	}
	if err := s.readListed(ctx, p); err != nil {
		return nil, err
	}
	if f := s.heldBy(id); f != nil {
		return f, nil
	}
	return s.main, nil
}
