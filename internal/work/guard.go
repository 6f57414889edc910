package work

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

// GuardName is the argv[0] of a work's guard, which is the importing program executed
// again. It leaves out the program's name, so that "pkill -9 cloudlock" spares it.
const GuardName = "work-guard"

// An order is all that the guard knows.
type order struct {
	Work Work
	// Deadline is on the boottime clock, and the work is asked to stop Grace before it.
	Deadline, Grace time.Duration
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == GuardName {
		serve(os.Stdin, os.Stdout)
		os.Exit(0)
	}
}

// Prepare readies this process to stop a work that has used up the limit on processes.
// The caller bounds how many of its goroutines are in a system call at once.
func Prepare(blockingCalls int) {
	guard.ReserveThreads(blockingCalls)
	// The first call forks, to learn whether the kernel has pidfds.
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Release()
	}
}

// serve is the guard. It writes a byte when it is ready and after each order, and stops
// the work if the orders end or the deadline nears.
func serve(in io.Reader, out io.Writer) {
	// A service manager may signal every process at once.
	guard.Catch(make(chan os.Signal, 1), guard.EndingSignals)
	guard.SurviveBrokenPipe()
	setProcessName(GuardName)
	Prepare(4) // for the orders, the answers, the search and a file

	orders := make(chan order)
	go func() {
		defer close(orders)
		for decoder := json.NewDecoder(in); ; {
			_, _ = out.Write([]byte{0}) // The end of the orders tells that the other side is gone.
			var o order
			if decoder.Decode(&o) != nil {
				return
			}
			orders <- o
		}
	}()
	if last, armed := <-orders; armed {
		reason := follow(&last, orders)
		last.Work.StopAll(reason, last.Grace, last.Deadline).Outlast()
	}
}

// follow keeps the latest order until the work has to stop, and returns why it has to.
func follow(last *order, orders <-chan order) string {
	alarm := boottime.NewAlarm()
	defer alarm.Close()
	for {
		// The renewing process has a moment to act first, as it knows more of the cause.
		stopAt := last.Deadline - last.Grace + last.Grace/10
		if boottime.Now() >= stopAt {
			return "the process that renews the lease was suspended or starved"
		}
		alarm.Set(stopAt)
		select {
		case <-alarm.C:
		case next, ok := <-orders:
			if !ok {
				return "the process that renews the lease was killed"
			}
			*last = next
		}
	}
}

// A Guard is a process that stops a work by a deadline, whatever becomes of this one.
// It does nothing until it has had an order.
type Guard struct {
	Process Process
	cmd     *exec.Cmd
	orders  chan order
	// waitingSince is when the oldest order that the guard has yet to take was given.
	waitingSince atomic.Pointer[time.Time]
	answers      chan struct{}
	gone         chan struct{}
}

// StartGuard returns once the guard is ready.
func StartGuard() (*Guard, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: program, Args: []string{GuardName}, Env: append(guard.Environment(), KeeperEntry)}
	in, out, err := StartDetached(cmd)
	if err != nil {
		return nil, err
	}
	g := &Guard{cmd: cmd, orders: make(chan order, 1), answers: make(chan struct{}, 1), gone: make(chan struct{})}
	answer := make([]byte, 1)
	if _, err := out.Read(answer); err != nil {
		return nil, fmt.Errorf("its guard ended at once: %w", cmd.Wait())
	}
	g.Process, _ = FindProcess(cmd.Process.Pid) // If it has gone, that shows below.
	go func() {
		for o := range g.orders {
			_ = json.NewEncoder(in).Encode(o) // The end of the answers tells that the guard is gone.
		}
	}()
	go func() {
		defer close(g.gone)
		for _, err := out.Read(answer); err == nil; _, err = out.Read(answer) {
			g.waitingSince.Store(nil)
			select {
			case g.answers <- struct{}{}:
			default:
			}
		}
		_ = cmd.Wait()
	}()
	return g, nil
}

// Order gives the guard the work as it is now, and a deadline on the boottime clock. It
// does not wait, and must not be called concurrently.
func (g *Guard) Order(w Work, grace, deadline time.Duration) {
	select {
	case <-g.orders: // This one replaces it.
	default:
	}
	g.waitingSince.CompareAndSwap(nil, new(time.Now()))
	g.orders <- order{Work: w, Deadline: deadline, Grace: grace}
}

// Behind returns for how long the guard has left an order untaken.
func (g *Guard) Behind() time.Duration {
	if since := g.waitingSince.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

// Answered receives when the guard has taken an order.
func (g *Guard) Answered() <-chan struct{} { return g.answers }

// Gone is closed when the guard has ended.
func (g *Guard) Gone() <-chan struct{} { return g.gone }

// HasStoppedWork reports whether the guard has done all that, and ended.
func (g *Guard) HasStoppedWork() bool {
	select {
	case <-g.gone:
		return g.cmd.ProcessState.Success()
	default:
		return false
	}
}

// Dismiss ends the guard, and leaves the work alone.
func (g *Guard) Dismiss() {
	_ = g.cmd.Process.Kill() // It may have ended by itself.
	<-g.gone
}

// StartDetached starts a command with nothing of this process's but two new pipes.
func StartDetached(cmd *exec.Cmd) (stdin io.WriteCloser, stdout io.Reader, err error) {
	if err := isolate(cmd); err != nil {
		return nil, nil, err
	}
	if stdin, err = cmd.StdinPipe(); err != nil {
		return nil, nil, err
	}
	if stdout, err = cmd.StdoutPipe(); err != nil {
		return nil, nil, err
	}
	return stdin, stdout, cmd.Start()
}
