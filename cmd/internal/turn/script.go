package turn

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/tempdir"
	"github.com/cloudlock-cli/cloudlock/internal/work"
)

// A Borrower is a script that has called acquire under a lock which is held around it.
type Borrower struct {
	Work *work.Work
	// Guarded has its release stop what it has left running, with this Grace.
	Guarded bool
	Grace   time.Duration
}

// A script has the turns that acquire took for it. No process of ours stays to hold their
// flocks, so they are written down, and count for as long as any of the script lives.
type script struct {
	Borrower
	// Holder is a digest of the ID that acquire printed.
	Holder string
	Turns  []scriptTurn

	dir string
}

type scriptTurn struct {
	// In is the scope in which the turn was taken.
	In   string
	Mark mark
}

const scriptFile = "turns"

// scriptPrefix keeps apart the containers that share a /tmp, as each has its own PIDs.
func scriptPrefix() string {
	namespace, _ := os.Readlink("/proc/self/ns/pid") // Other systems have none.
	return "cloudlock-script-" + digest(namespace) + "-"
}

// GiveToScript makes the turns last until a script and its descendants have ended, or it
// calls [EndScript] with the same id. The caller ends the turns afterwards, as usual.
func GiveToScript(turns []*Turn, id string, b Borrower) (takeBack func(), err error) {
	s := script{Borrower: b, Holder: digest(id)}
	for _, t := range turns {
		s.Turns = append(s.Turns, scriptTurn{t.in, t.mark})
	}
	text, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(directory(), scriptPrefix()); err != nil {
		return nil, err
	}
	file := filepath.Join(s.dir, scriptFile)
	if err = os.WriteFile(file, text, 0o644); err != nil {
		s.remove()
		return nil, err
	}
	// The runs of other users take their turns too, whatever the umask.
	_, _ = os.Chmod(s.dir, 0o755), os.Chmod(file, 0o644)
	return s.remove, nil
}

// EndScript ends the turns that the calling script was given last, once it has stopped what
// a guarded one has left running under them.
func EndScript(id string) *work.Stop {
	stop := &work.Stop{}
	callers := work.Script()
	own := slices.DeleteFunc(slices.Clone(scriptsAround()), func(s script) bool {
		// Another user's word is no reason to signal a process.
		return s.Holder != digest(id) || !slices.Contains(callers, s.Work.Root) || !tempdir.IsOwn(s.dir)
	})
	if len(own) == 0 {
		return stop
	}
	last := slices.MaxFunc(own, func(a, b script) int { return cmp.Compare(a.Work.Asker.Started, b.Work.Asker.Started) })
	if last.Guarded {
		self, _ := work.FindProcess(os.Getpid()) // Without it, the caller counts as an outsider.
		stop = last.Work.StopLeftovers(self, last.Grace)
	}
	if len(stop.Survivors) == 0 {
		last.remove()
	}
	return stop
}

// goesOn counts the children only of a guarded script. Another may have left a daemon, and its
// release to a later step.
func (s script) goesOn() bool {
	if !s.Guarded {
		return !s.Work.Root.Ended()
	}
	_, alive := s.Work.Witness()
	return alive
}

func (s script) remove() { _ = os.RemoveAll(s.dir) }

// liveScripts also removes the files of those that have ended.
func liveScripts() (scripts []script) {
	root := directory()
	names, _ := fs.Glob(os.DirFS(root), scriptPrefix()+"*") // Only a bad pattern is an error.
	for _, name := range names {
		s := script{dir: filepath.Join(root, name)}
		file := filepath.Join(s.dir, scriptFile)
		if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		// A file that is still being written has its flocks to stand for it.
		if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &s) != nil || s.Work == nil {
			continue
		}
		if s.goesOn() {
			scripts = append(scripts, s)
		} else {
			s.remove()
		}
	}
	return scripts
}

// scriptsAround returns those that this process is part of. Each took its turns before it
// started this process, so one search is enough.
var scriptsAround = sync.OnceValue(func() []script {
	self, _ := work.FindProcess(os.Getpid())
	return slices.DeleteFunc(liveScripts(), func(s script) bool { return !s.Work.Covers(self) })
})

// scriptParts returns the parts of a hold that scripts have in a scope. To miss none, the
// caller must have the scope's flock.
func scriptParts(hold, scope string) (parts []string) {
	for _, s := range liveScripts() {
		for _, t := range s.Turns {
			if t.Mark.Hold == hold && t.In == scope {
				parts = append(parts, t.Mark.Part)
			}
		}
	}
	return parts
}
