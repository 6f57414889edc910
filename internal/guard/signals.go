package guard

import (
	"os"
	"os/signal"
	"syscall"
)

// EndingSignals are those that end a program and have no other common use. Go would
// swallow some and crash on others. Catching SEGV and its like catches only those
// that another process sends: a real fault still panics.
var EndingSignals = append([]syscall.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGALRM,
	syscall.SIGABRT, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGILL, syscall.SIGSEGV, syscall.SIGTRAP,
}, systemEndingSignals...)

// Catch sends the signals to c. It leaves out those that are ignored, as under
// nohup, because catching one would reset it for the job.
func Catch(c chan<- os.Signal, signals []syscall.Signal) {
	for _, sig := range signals {
		if !signal.Ignored(sig) {
			signal.Notify(c, sig)
		}
	}
}

// PassedOnByInnerRun reports whether a run that gets the signal stops its own job with it.
// Whoever stops such a run must spare that job, or it would get the signal twice.
func PassedOnByInnerRun(sig syscall.Signal) bool {
	return sig == syscall.SIGTERM || sig == syscall.SIGINT || sig == syscall.SIGQUIT
}

// SurviveBrokenPipe makes a write to stdout or stderr fail, and not end this process, once
// its reader has gone.
func SurviveBrokenPipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
