package lockfile

import (
	"math"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

// Forever is a wait, or a lease from [Lock.Acquire], that never ends.
const Forever time.Duration = math.MaxInt64

const (
	defaultRunTTL     = time.Minute
	defaultAcquireTTL = 15 * time.Minute
	maxPoolSize       = 64
	minTTL            = 3 * time.Second
)

// Options say how to take a lock. The zero value tries once, with the default
// lease.
type Options struct {
	// TTL is the length of the lease, at least 3 s. It is 1 minute by default
	// for [Lock.Run], and 15 for [Lock.Acquire], which also takes [Forever].
	TTL time.Duration
	// Wait is how long to wait for a busy lock, and may be [Forever]. Waiters are
	// served in order. A wait rides out failures of the store.
	Wait time.Duration
	// OnWait, if set, is called each time that a wait finds the lock busy.
	OnWait func(Status)
	// Keep leaves the object in place on release, with a fence and a history.
	// A kept lock stays kept, for every caller, until it is destroyed.
	Keep bool
	// Command and Labels describe the holder to anyone who can read the bucket.
	Command string
	Labels  map[string]string

	// With one of these three, the caller takes a slot and not the whole lock. Slots
	// is for any of "1" to "N", up to 256; Pool for any of up to 64 named ones; and
	// Shared for one of 256 that only other Shared callers use. A caller with none
	// waits until every slot is empty.
	Slots  int
	Pool   []string
	Shared bool

	// Sequence is a number that rises with each build. Once a job with a higher one has
	// started, the caller gets a [*SkippedError], unless Rollback is set. Among waiters,
	// the highest goes first. It implies Keep.
	Sequence *uint64
	// Rollback runs although the sequence is outdated. It repeats no period or key.
	Rollback bool

	ignorePause bool
}

// RunOptions say how, and whether, to run a function under a lock.
type RunOptions struct {
	Options
	// Grace is how long before the end of a lease that cannot be renewed the
	// function's context is cancelled. It is at most, and by default, TTL/6.
	Grace time.Duration
	// MinHold keeps others from the lock until this long after it was taken.
	MinHold time.Duration

	// Schedule allows one attempt in each period, across all callers. It
	// implies Keep.
	Schedule Schedule
	// RetryFailed allows more attempts in a period until one has succeeded.
	RetryFailed bool
	// At, if set, is the firing that the call is for, in place of the present time.
	At time.Time
	// CatchUp lets the run start up to this long after its firing, and never later. Until
	// then, or until the next firing, the caller waits out a pause, a busy lock and an outage.
	CatchUp time.Duration
	// Retries allows this many more attempts in a period, across all callers, after one has
	// failed or its holder has died. Each comes RetryDelay after the last, or a minute if that
	// is zero. Callers stand by until the period is settled or over, so [Lock.Run] may call
	// its function several times. Only the caller whose attempt was the last gets its
	// result, and the others a [*SkippedError]. See also [DiedError].
	Retries    int
	RetryDelay time.Duration
	// Once allows attempts until one has succeeded for this key. It implies Keep.
	Once string
	// Again runs although the period or key is done, or the sequence is outdated. With
	// none of those, it uses the schedule on record. It makes one attempt, whatever
	// CatchUp and Retries say.
	Again bool
	// Job tells apart two jobs that share a lock and a Schedule by mistake, so that
	// the second gets a [*BusyError]. Only 16 bits of its hash are stored.
	Job string

	// ID runs the function as a step under a lock that [Lock.Acquire] took. The
	// lock is renewed meanwhile, and is still held afterwards. One step runs at
	// a time. ID combines only with TTL, Wait, OnWait and Grace.
	ID string
}

func (o Options) check() error {
	switch {
	case o.Wait < 0:
		return invalid("the wait must not be negative")
	case o.TTL != 0 && o.TTL < minTTL:
		return invalid("a lease of %s is too short: use at least %s", o.TTL, minTTL)
	case o.TTL > clock.Longest && o.TTL != Forever:
		return invalid("a lease of %s is too long: use at most 100 years", o.TTL)
	case o.Rollback && o.Sequence == nil:
		return invalidError{cause.ErrNothingToRepeat}
	}
	return o.checkSlots()
}

func (o Options) want() slot.Want { return slot.Want{Count: o.Slots, Pool: o.Pool, Shared: o.Shared} }

func (o Options) checkSlots() error {
	numbered, named := o.Slots != 0, o.Pool != nil
	switch {
	case o.Slots < 0 || o.Slots > slot.MaxCount:
		return invalidError{cause.ErrSlotCount}
	case numbered && named, o.Shared && (numbered || named):
		return invalid("a caller takes one of several numbered slots, one from a pool, or a shared one")
	case named && (len(o.Pool) == 0 || len(o.Pool) > maxPoolSize):
		return invalid("the pool has %d names, but %w", len(o.Pool), cause.ErrSlotName)
	}
	for i, name := range o.Pool {
		if !slot.ValidName(name) || slices.Contains(o.Pool[:i], name) {
			return invalid("%q cannot be in the pool: %w", name, cause.ErrSlotName)
		}
	}
	return nil
}

// tracked reports whether the lock remembers what has run for such a caller.
func (o RunOptions) tracked() bool { return o.Schedule != nil || o.Once != "" || o.Sequence != nil }

func (o RunOptions) standsBy() bool { return !o.Again && (o.CatchUp > 0 || o.Retries > 0) }

func (o RunOptions) check(kind record.Kind) error {
	repeatable := o.Schedule != nil || o.Once != ""
	tracked, slotted := o.tracked(), !o.want().Whole()
	switch {
	case kind == record.ByAcquire && (repeatable || o.MinHold != 0 || o.ID != ""):
		return invalid("an acquired lock has no period, key, minimum hold or given ID")
	case kind == record.ByRun && o.TTL == Forever:
		return invalidError{cause.ErrEndlessRun}
	case o.Grace < 0 || o.MinHold < 0 || o.MinHold > clock.Longest:
		return invalid("the grace and the minimum hold must be finite and not negative")
	case o.Schedule != nil && o.Once != "":
		return invalidError{cause.ErrPeriodAndKey}
	case o.RetryFailed && !repeatable, o.Again && !tracked && (kind == record.ByAcquire || o.ID != ""):
		return invalidError{cause.ErrNothingToRepeat}
	case o.CatchUp < 0 || o.CatchUp > clock.Longest && o.CatchUp != Forever || o.Retries < 0 || o.RetryDelay < 0 || o.RetryDelay > clock.Longest:
		return invalid("CatchUp, Retries and RetryDelay must not be negative, or longer than 100 years")
	case o.Schedule == nil && (o.CatchUp != 0 || o.Retries != 0 || !o.At.IsZero()):
		return invalid("CatchUp, Retries and At need a Schedule")
	case o.RetryDelay != 0 && o.Retries == 0:
		return invalid("RetryDelay needs Retries")
	case o.ID != "" && (tracked || slotted || o.Keep || o.MinHold > 0 || len(o.Labels) > 0):
		return invalidError{cause.ErrStepOptions}
	case tracked && slotted:
		return invalidError{cause.ErrTrackedSlot}
	}
	return o.Options.check()
}
