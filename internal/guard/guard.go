// Package guard is the job's parent process. It knows a deadline and nothing
// of locks, and it kills the job's whole process tree by that deadline whatever
// becomes of the wrapper that started it.
//
// The guard is the importing program, executed again under the name [Name].
// This package's init function then takes over and never returns.
//
// Go initialises packages in the order of their import paths, each as soon as
// its imports are done. On Linux this package therefore imports nothing that
// depends on package unicode (so no fmt, strings, bytes, reflect or x/sys):
// nearly every other package does, and so the guard runs ahead of them all.
package guard

import (
	"os"
	"syscall"
)

// Name is the guard's argv[0]. It leaves out the program's name, so that
// "pkill -9 cloudlock" spares the process that has to clean up afterwards.
const Name = "lock-guard"

// Protocol is the guard's first argument; the rest name its end of the [Link].
// It changes with the messages, in case the wrapper meets a newer binary.
const Protocol = "v3"

// Environment is the guard's own, which is not the job's. One thread's worth of
// runtime starts faster and takes less memory.
func Environment() []string { return append([]string{"GOMAXPROCS=1"}, os.Environ()...) }

func init() {
	if len(os.Args) < 2 || os.Args[0] != Name {
		return
	}
	if os.Args[1] != Protocol {
		syscall.Exit(2)
	}
	link, err := inheritedLink(os.Args[2:])
	if err != nil {
		syscall.Exit(2)
	}
	serve(link)
	syscall.Exit(0)
}

// serve runs one job. It stays on the main thread, to which Go locks package
// initialisation: the job's parent-death signal follows the spawning thread.
func serve(link *Link) {
	out := newOutbox(link)
	defer out.flush()

	job, err := newJob()
	if err != nil {
		out.send(Report{Kind: SetupFailed, Errno: errnoOf(err)})
		return
	}
	w := newWatch(job, out)
	ReserveThreads(0) // Only the main thread makes system calls that can block.
	out.send(Report{Kind: Ready})

	orders := link.Orders()
	switch first, ok := <-orders; {
	case ok && first.Kind == Start:
		w.run(first, orders)
	case ok && first.Kind == RunScript:
		w.runScript(first.Spec, orders)
	}
}

// An outbox sends reports in the background, so that a wrapper that is not
// reading cannot hold up a kill.
type outbox struct {
	queue chan Report
	done  chan struct{}
}

// outboxSize leaves room for every report that is sent once, when half of it
// is taken by those that repeat.
const outboxSize = 16

func newOutbox(link *Link) *outbox {
	o := &outbox{queue: make(chan Report, outboxSize), done: make(chan struct{})}
	go func() {
		defer close(o.done)
		for r := range o.queue {
			_ = link.send(&r) // The end of the orders tells that the wrapper is gone.
		}
	}()
	return o
}

func (o *outbox) send(r Report) { o.queue <- r }

// offer sends a report that may repeat, unless the wrapper is behind.
func (o *outbox) offer(r Report) {
	if len(o.queue) < outboxSize/2 {
		o.send(r)
	}
}

func (o *outbox) flush() {
	close(o.queue)
	<-o.done
}
