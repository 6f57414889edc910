// Package capture passes a job's output on, and remembers the end of it.
//
// The job writes to pipes, and waits for a slow reader just as it would without
// them. Only this package's own goroutines ever wait for that reader, so nothing
// else in the program is held up by it.
package capture

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
)

// A Tee stands between one job and the files that its output is meant for.
type Tee struct {
	// Stdout and Stderr are for the job. The caller closes them once the job has
	// its own copies.
	Stdout, Stderr *os.File

	tail *tail
	// streams has stdout's stream first.
	streams []*stream
	end     sync.Once
}

// Start returns a Tee that copies to stdout and stderr, and remembers the last
// limit bytes of the two together.
func Start(stdout, stderr io.Writer, limit int) (*Tee, error) {
	t := &Tee{tail: &tail{limit: limit}}
	var err error
	if t.Stdout, err = t.add(stdout); err != nil {
		return nil, err
	}
	// After 2>&1, only a single pipe keeps the job's lines in their order.
	if sameFile(stdout, stderr) {
		t.Stderr = t.Stdout
	} else if t.Stderr, err = t.add(stderr); err != nil {
		return nil, errors.Join(err, t.Stdout.Close())
	}
	return t, nil
}

func (t *Tee) add(destination io.Writer) (*os.File, error) {
	ours, jobs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	// On Linux, a job that has become another user opens the pipe anew as /dev/stdout.
	// The way there is through /proc, which is shut to those who are not part of the job.
	_ = jobs.Chmod(0o622)
	t.streams = append(t.streams, startStream(ours, destination, t.tail))
	return jobs, nil
}

func sameFile(a, b io.Writer) bool {
	fileA, _ := a.(*os.File) // Stat fails on a nil file.
	fileB, _ := b.(*os.File)
	infoA, errA := fileA.Stat()
	infoB, errB := fileB.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// End is called once the job has ended, and returns the end of its output. It
// waits neither for a reader nor for a process that the job left behind.
func (t *Tee) End() []byte {
	t.end.Do(func() {
		for _, s := range t.streams {
			s.end()
		}
	})
	return t.tail.bytes()
}

// Flush calls End, and waits until all output has been passed on or ctx ends. It
// reports whether all has.
func (t *Tee) Flush(ctx context.Context) bool {
	t.End()
	for _, s := range t.streams {
		select {
		case <-s.passed:
		case <-ctx.Done():
		}
		if !isClosed(s.passed) {
			return false
		}
	}
	return true
}

// Err returns the first failure to write to stdout, which the job would have met
// itself and now knows nothing of. A reader that has left is no failure.
func (t *Tee) Err() error {
	if err := t.streams[0].failure.Load(); err != nil {
		return *err
	}
	return nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
