package work

import (
	"os"
	"os/exec"
	"slices"
	"testing"
)

// The table is one whose reading met a PID as it changed hands. This process has that PID.
func TestAChildIsNotTakenForThatOfItsParentsPredecessor(t *testing.T) {
	sleep := exec.Command("sleep", "600")
	if err := sleep.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = sleep.Process.Kill(), sleep.Wait() }()
	child, err := lookUp(sleep.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	parent, err := lookUp(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	predecessor := parent
	predecessor.Started -= clockTick

	for root, want := range map[entry]bool{parent: true, predecessor: false} {
		w, machine := Work{Root: root.Process}, table{root.PID: root, child.PID: child}
		machine.confirmParents(child.Started)
		w.searchIn(machine)
		if got := slices.Contains(w.Known, child.Process); got != want {
			t.Errorf("the child of %v counts as the work of %v: %t", parent.Process, root.Process, got)
		}
	}
}
