package renewer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/internal/work"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A lease is a renewer's hold on one lock.
type lease struct {
	renewer *renewer
	index   int
	lock    *lockfile.Lock

	cancel context.CancelFunc
	// done is closed when the renewals have ended. Until then err and lastRenewal are theirs.
	done        chan struct{}
	err         error
	lastRenewal time.Time
}

// keepAlive starts the renewals, and sends the result of the first to started.
func (l *lease) keepAlive(ctx context.Context, started chan<- error) {
	r := l.renewer
	ctx, l.cancel = context.WithCancel(ctx)
	l.done = make(chan struct{})
	go func() {
		defer close(l.done)
		l.err = l.renew(ctx, func() {
			if l.lastRenewal.IsZero() {
				started <- nil
			}
			l.noteLapse()
			l.lastRenewal = time.Now().Round(0) // The wall clock also counts a suspended machine's time.
		})
		l.noteLapse()
		switch {
		case l.lastRenewal.IsZero():
			started <- l.err
		case l.err != nil:
			r.ended <- l
		}
	}()
}

// renew attends the lock only if there is work that this process would stop.
func (l *lease) renew(ctx context.Context, renewed func()) error {
	r := l.renewer
	if r.guarding == nil {
		return l.lock.KeepAlive(ctx, r.ID, r.TTL, renewed)
	}
	return l.lock.Attend(ctx, r.ID, r.TTL, func(renewal lockfile.Renewal) {
		if r.guarding.note(l.index, renewal); renewal.Err == nil {
			renewed()
		}
	})
}

func (l *lease) stopRenewing() {
	l.cancel()
	<-l.done
}

// outlast keeps the lock for the survivors until ctx ends, and names them in its status.
func (l *lease) outlast(ctx context.Context, survivors []string) {
	l.stopRenewing()
	if err := l.lock.Outlast(ctx, l.renewer.ID, l.renewer.TTL, strings.Join(survivors, ", ")); err != nil {
		l.recordLoss(err)
	}
}

// noteLapse leaves word for release if the lease has run out since the last renewal.
func (l *lease) noteLapse() {
	if gap := time.Since(l.lastRenewal); !l.lastRenewal.IsZero() && gap > l.renewer.TTL {
		l.recordLapse(fmt.Sprintf("for %s the store was out of reach or refused our credentials, or this host was suspended", gap.Round(time.Second)))
	}
}

func (l *lease) recordLapse(reason string) {
	text := fmt.Sprintf("the lease on %s was not renewed after %s: %s", l.lock.URL(), l.lastRenewal.UTC().Format(time.RFC3339), reason)
	_ = os.WriteFile(l.renewer.control.lapseFile(), []byte(text), 0o600) // There is nowhere else to say it.
}

func (l *lease) recordLoss(err error) {
	work.Loss{Reason: l.reasonFor(err)}.Record(l.renewer.control.lossFile(l.index))
}

// reasonFor names the lock only if there are several.
func (l *lease) reasonFor(err error) string {
	if lost, ok := errors.AsType[*lockfile.LostError](err); ok && len(l.renewer.leases) == 1 {
		return lost.Reason
	}
	return err.Error()
}

func (l *lease) withdraw(ctx context.Context) error { return l.lock.Withdraw(ctx, l.renewer.ID) }

func (l *lease) release(ctx context.Context) error { return l.releaseWith(ctx, nil) }

// releaseWith records work that was stopped as a failure, whatever its caller makes of it.
func (l *lease) releaseWith(ctx context.Context, exitCode *int) error {
	if _, stopped := work.ReadLoss(l.renewer.control.workLossFile()); stopped {
		exitCode = new(exit.Lost)
	}
	return l.lock.Finish(ctx, l.renewer.ID, exitCode)
}
