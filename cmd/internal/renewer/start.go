// Package renewer is the process that acquire leaves behind. It renews a holder's leases,
// stops the work that they cover if one is lost, and releases them with the credentials
// that it began with.
//
// acquire and the renewer exchange four JSON values through pipes of their own: an order,
// a report on the first renewals, acquire's word that the ID has been handed over, and a
// report that the work is guarded. A renewer that misses that word gives the locks back,
// since nobody else could. Later commands reach it through its control directory.
package renewer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/tempdir"
	"github.com/cloudlock-cli/cloudlock/internal/work"
)

// Flag makes acquire the detached process. Its value is only for ps to show.
const Flag = "renewer-of"

// Options say how acquire's locks are kept alive.
type Options struct {
	// Timeout is zero for no limit.
	TTL, Timeout time.Duration
	// Work, if set, is stopped before the locks are lost or released, with this Grace.
	Work  *work.Work
	Grace time.Duration
}

// An order has the settings as acquire resolved them, since their file may be gone by
// now, or may have been a pipe. It may hold secrets, which ps must not show.
type order struct {
	Options
	Targets []config.Target
	ID      string
}

// A Failure is a renewer's report that it cannot do its work.
type Failure struct {
	Problem, Hint string
	ExitCode      int
}

func (f *Failure) Error() string { return f.Problem }

// A Starting is a renewer that has renewed each lease once, and waits for
// [Starting.Detach] or [Starting.Cancel].
type Starting struct {
	cmd     *exec.Cmd
	control control
	orders  io.Writer
	reports *json.Decoder
}

// Start starts a renewer for the holder id. The URL is for ps to show.
func Start(ctx context.Context, o Options, targets []config.Target, id, url string) (*Starting, *Failure) {
	s, err := start(ctx, order{o, targets, id}, url)
	if failure, ok := errors.AsType[*Failure](err); ok || err == nil {
		return s, failure
	}
	return nil, failureOf(err)
}

func failureOf(err error) *Failure {
	return &Failure{Problem: err.Error(), Hint: exit.Hint(err), ExitCode: exit.Code(err)}
}

func start(ctx context.Context, o order, url string) (*Starting, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "acquire", "--"+Flag+"="+url)
	cmd.Env = append(os.Environ(), work.KeeperEntry)
	orders, reports, err := work.StartDetached(cmd)
	if err != nil {
		return nil, err
	}
	s := &Starting{cmd: cmd, control: control(tempdir.Path(controlName(o.ID))), orders: orders, reports: json.NewDecoder(reports)}
	reported := make(chan error, 1)
	go func() { reported <- s.exchange(o) }()
	select {
	case err = <-reported:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		s.Cancel()
		return nil, err
	}
	return s, nil
}

func (s *Starting) exchange(message any) error {
	if err := json.NewEncoder(s.orders).Encode(message); err != nil {
		return fmt.Errorf("it did not take its order: %w", err)
	}
	var failure *Failure
	if err := s.reports.Decode(&failure); err != nil {
		return fmt.Errorf("it ended before it was ready: %w", err)
	}
	if failure != nil {
		return failure
	}
	return nil
}

// Detach returns once the renewer is guarding the work, and will outlive this process.
func (s *Starting) Detach() error { return s.exchange(true) }

// Cancel ends the renewer, whose guard has had no order yet and ends with it.
func (s *Starting) Cancel() {
	_ = s.cmd.Process.Kill() // It may have ended by itself.
	_ = s.cmd.Wait()
	if tempdir.IsOwn(string(s.control)) {
		s.control.remove()
	}
}
