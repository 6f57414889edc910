package soak

import (
	"fmt"
	"strconv"
	"strings"
)

// A claim is a lock, and the way in which a caller takes it.
type claim struct {
	lock     string
	flag     string   // the one that chooses the way; none takes the whole lock
	slots    []string // those that the caller may be given
	sequence int64
}

func whole(lock string) claim  { return claim{lock: lock} }
func shared(lock string) claim { return claim{lock: lock, flag: "--shared"} }

func pool(lock string, slots ...string) claim {
	return claim{lock: lock, flag: "--pool=" + strings.Join(slots, ","), slots: slots}
}

func slots(lock string, count int) claim {
	c := claim{lock: lock, flag: "--slots=" + strconv.Itoa(count)}
	for i := range count {
		c.slots = append(c.slots, strconv.Itoa(i+1))
	}
	return c
}

func sequenced(lock string, sequence int64) claim {
	return claim{lock: lock, flag: fmt.Sprint("--sequence=", sequence), sequence: sequence}
}

func (c claim) bySlot() bool { return c.flag == "--shared" || len(c.slots) > 0 }

// check is the part of a job that takes kernel locks as the claim took the real
// one, on the descriptors fd and fd+1. All of the job's descendants inherit them,
// so one that is refused shows an overlap.
func (c claim) check(fd int) string {
	const (
		take    = "exec %[1]d>>%[2]s; flock --nonblock %[3]s %[1]d || violation %[4]s\n"
		inPool  = "case $CLOUDLOCK_SLOT in %s) ;; *) violation the slot \"$CLOUDLOCK_SLOT\" was not asked for;; esac\n"
		noteRun = "echo %d >>sequences\n"
	)
	if !c.bySlot() {
		script := fmt.Sprintf(take, fd, c.lock, "--exclusive", "the exclusive holder of "+c.lock+" is not alone")
		if c.sequence != 0 {
			script += fmt.Sprintf(noteRun, c.sequence)
		}
		return script
	}
	script := fmt.Sprintf(take, fd, c.lock, "--shared", "a slot of "+c.lock+" is held beside an exclusive holder")
	if len(c.slots) > 0 {
		script += fmt.Sprintf(inPool, strings.Join(c.slots, "|"))
		script += fmt.Sprintf(take, fd+1, "slot-$CLOUDLOCK_SLOT", "--exclusive", "two hold the slot $CLOUDLOCK_SLOT of "+c.lock)
	}
	return script
}

// A caller is one command. The released program takes one lock, and that whole.
type caller struct {
	claims   []claim
	released bool
	// script is set for a script that holds by --while-pid, and releases if it calls release.
	script, releases bool
}

func taking(claims ...claim) caller     { return caller{claims: claims} }
func releasedTaking(lock string) caller { return caller{claims: []claim{whole(lock)}, released: true} }

// kind names the caller in the soak's counts.
func (c caller) kind() string {
	switch first := c.claims[0]; {
	case c.released:
		return "released"
	case c.script:
		return "script"
	case len(c.claims) > 1:
		return "several locks"
	case len(first.slots) > 0:
		return "slot"
	case first.bySlot():
		return "shared"
	case first.sequence != 0:
		return "sequence"
	default:
		return "exclusive"
	}
}

func (c caller) lockFlags(keep bool) (flags []string) {
	for _, claim := range c.claims {
		flags = append(flags, "--lock="+claim.lock)
		if claim.flag != "" {
			flags = append(flags, claim.flag)
		}
		if keep {
			flags = append(flags, "--keep")
		}
	}
	return flags
}

const (
	shortJob = `exec sleep 0.05`
	// One process of a long job leaves the session and ignores TERM.
	longJob = `setsid sh -c 'trap "" TERM; sleep 60' & sleep 6`

	// A script's lock lasts as long as its children, which here show neither parent nor variable.
	shortScript = `(env -i setsid sleep 0.2 &); sleep 0.05`
	longScript  = `(env -i setsid sh -c 'trap "" TERM; sleep 9' &); sleep 6`
)

// job returns a script that checks each claim, writes its guard's PID to the file
// $1, and then does the work.
func (c caller) job(work string) string {
	script := `violation() { echo "$* at $(date +%T.%N)" >>violations; exit 0; }` + "\n"
	for i, claim := range c.claims {
		script += claim.check(3 + 2*i)
	}
	return script + `echo "$PPID" >"$1"; ` + work
}

// selfLocking returns a script that takes the locks with the program $2 and the flags that
// follow it, and then does the job.
func (c caller) selfLocking(work string) string {
	script := `file=$1 program=$2; shift 2
got=$("$program" acquire --while-pid $$ --json "$@") || exit
field() { echo "$got" | sed -n "s/^  \"$1\": \"\(.*\)\".*/\1/p"; }
CLOUDLOCK_SLOT=$(field slot); set -- "$file"
` + c.job(work)
	if c.releases {
		script += "\nexec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&-; \"$program\" release --id \"$(field id)\""
		for _, claim := range c.claims {
			script += " --lock=" + claim.lock
		}
	}
	return script
}
