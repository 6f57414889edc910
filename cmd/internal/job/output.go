package job

import (
	"context"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/capture"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// readerPatience is how long a reader of the output may hold up the release, and
// the exit after a job that was stopped.
const readerPatience = 2 * time.Second

// An output is the job's output on its way to our own and to the store. Without
// --capture or a follower it has no tee, and does nothing.
type output struct {
	log *slog.Logger
	tee *capture.Tee
	// wasStopped says that the job did not end by itself.
	wasStopped bool
}

// capture returns the job's stdout and stderr.
func (o *output) capture(f Follower) (stdout, stderr *os.File, err error) {
	var out, errOut io.Writer = os.Stdout, os.Stderr
	if f != nil {
		out, errOut = f.Outputs()
	}
	if o.tee, err = capture.Start(out, errOut, lockfile.MaxOutput); err != nil {
		return nil, nil, err
	}
	return o.tee.Stdout, o.tee.Stderr, nil
}

// settle gives the last of the output a moment to be written, so that it comes before
// our own messages. It returns why some of it is lost, such as a full disk.
func (o *output) settle(wasStopped bool) error {
	o.wasStopped = wasStopped
	if o.tee == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), readerPatience)
	defer cancel()
	o.tee.Flush(ctx)
	return o.tee.Err()
}

func (o *output) tail() []byte {
	if o.tee == nil {
		return nil
	}
	return o.tee.End()
}

// passOnRest waits for a slow reader, as the job itself would have, and returns the
// outcome that then stands.
func (o *output) passOnRest(ctx context.Context, outcome Outcome) Outcome {
	if o.tee == nil {
		return outcome
	}
	if o.wasStopped {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, readerPatience)
		defer cancel()
	}
	if o.tee.Flush(ctx) {
		return outcome.unlessOutputLost(o.tee.Err())
	}
	if outcome.ExitCode != 0 {
		o.log.Warn("the end of the job's output is lost, because its reader did not take it")
	}
	return outcome.unlessOutputLost(context.Cause(ctx))
}
