package supervise

import "syscall"

// passingSignals is empty: every console event asks a program to end.
var passingSignals []syscall.Signal

// DieOf returns at once, since on Windows a process only ever exits.
func DieOf(syscall.Signal) {}
