package stores

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// The users need no account, and share one group beside their own.
const root, alice, bob, team = 0, 61001, 61002, 61000

// A sharedDir is a local store that several users run cloudlock in.
type sharedDir struct {
	t *testing.T
	// home holds the program, and dir is the store.
	home, dir string
}

func newSharedDir(t *testing.T, owner int, mode fs.FileMode) sharedDir {
	t.Helper()
	t.Parallel()
	if exec.CommandContext(t.Context(), "setpriv", fmt.Sprint("--reuid=", alice), "--clear-groups", "true").Run() != nil {
		t.Skip("only root can act as other users, with setpriv")
	}
	home := t.TempDir()
	d := sharedDir{t, home, filepath.Join(home, "the locks")}
	d.must(os.Chmod(filepath.Dir(home), 0o755))
	d.must(os.Chmod(home, 0o755))
	d.must(os.Mkdir(d.dir, 0o700))
	d.must(os.Chown(d.dir, owner, team))
	d.must(os.Chmod(d.dir, mode))
	// The program goes where every user can run it.
	d.must(exec.CommandContext(t.Context(), "install", testenv.Binary(t), filepath.Join(home, "cloudlock")).Run())
	return d
}

func (d sharedDir) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// as runs a script as a user whose umask shares nothing.
func (d sharedDir) as(uid int, script string) outcome {
	d.t.Helper()
	env := append(testenv.BaseEnv(d.t), "PATH="+d.home+":"+os.Getenv("PATH"), "HOME="+d.home,
		"CLOUDLOCK_VENDOR=LOCAL", "CLOUDLOCK_BUCKET="+d.dir, "CLOUDLOCK_LOCK=lock")
	return startProgram(d.t, env, "setpriv", fmt.Sprint("--reuid=", uid), fmt.Sprint("--regid=", uid), fmt.Sprint("--groups=", team),
		"sh", "-ec", "umask 077; "+script).finish()
}

// abandon leaves an expired lease, as a crash long ago would.
func (d sharedDir) abandon(uid int, lock string) {
	d.t.Helper()
	if o := d.as(uid, "cloudlock acquire --lock "+lock); o.code != 0 {
		d.t.Fatalf("%+v", o)
	}
	d.must(os.Chtimes(filepath.Join(d.dir, lock), time.Time{}, time.Now().Add(-time.Hour)))
}

// obey runs, as root, the first command that a refusal's hint gives.
func (d sharedDir) obey(refusal outcome) {
	d.t.Helper()
	command := regexp.MustCompile("`(ch[^`]*)`").FindStringSubmatch(refusal.stderr)
	if command == nil {
		d.t.Fatalf("no command in %+v", refusal)
	}
	d.as(root, command[1]+"; echo ran").wantRan(d.t)
}

const takeOver = "cloudlock run --quiet echo ran"

func TestUsersTakeOverFromEachOtherWhateverTheirUmasks(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		owner int
		mode  fs.FileMode
		users []int
	}{
		"open to all":            {root, 0o777, []int{alice, bob, root, alice}},
		"open to a group":        {root, 0o770, []int{alice, bob, root, alice}},
		"private, root first":    {alice, 0o700, []int{root, alice}},
		"sticky, root first":     {alice, 0o777 | fs.ModeSticky, []int{root, alice}},
		"sticky, root in a turn": {root, 0o777 | fs.ModeSticky, []int{alice, root, alice}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newSharedDir(t, c.owner, c.mode)
			for _, uid := range c.users {
				d.abandon(uid, "lock")
				d.abandon(uid, "nested/lock")
			}
		})
	}
}

func TestRootDoesNotTakeTheDefaultDirectoryFromItsOwner(t *testing.T) {
	d := newSharedDir(t, alice, 0o700)
	for _, uid := range []int{root, alice} {
		d.as(uid, `HOME=$CLOUDLOCK_BUCKET; unset CLOUDLOCK_BUCKET; cloudlock run --keep echo ran`).wantRan(t)
	}
}

func TestAStickyDirectoryRefusesASecondUserUpFront(t *testing.T) {
	d := newSharedDir(t, root, 0o777|fs.ModeSticky)
	d.as(alice, takeOver).wantRan(t)
	if o := d.as(alice, "cloudlock doctor"); o.code != 0 || !strings.Contains(o.stdout, "chmod a-t") {
		t.Errorf("doctor does not warn the first user: %+v", o)
	}
	if o := d.as(bob, "cloudlock doctor"); o.code != 69 || !strings.Contains(o.stdout, "chmod a-t") {
		t.Errorf("doctor does not refuse the second user: %+v", o)
	}
	d.as(bob, takeOver).wantRefused(t, 69, "sticky")
	d.as(bob, "cloudlock run --lock mine echo ran").wantRan(t)

	d.abandon(alice, "lock")
	refusal := d.as(bob, takeOver)
	d.abandon(alice, "lock")
	d.obey(refusal)
	d.as(bob, takeOver).wantRan(t)
}

func TestADirectoryNamesTheRealCause(t *testing.T) {
	t.Parallel()
	b := testenv.NewBucket(t, testenv.Local)
	cloudlock := func(args ...string) outcome { return startProgram(t, b.Env(), testenv.Binary(t), args...).finish() }
	for _, lock := range []string{"parent/child", "file"} {
		cloudlock("run", "--keep", "--lock", lock, "echo", "ran").wantRan(t)
	}
	for lock, words := range map[string]string{
		"parent":                 "is a directory, as it is once a lock has been named parent/",
		"file/child":             "may be another lock",
		strings.Repeat("n", 251): "by 1 byte",
		strings.Repeat("n", 300): "by 50 byte",
	} {
		cloudlock("run", "--lock", lock, "true").wantRefused(t, 69, words)
		cloudlock("run", "--keep", "--lock", lock, "true").wantRefused(t, 69, words)
		if o := cloudlock("doctor", "--lock", lock); o.code != 69 || len(lock) < 250 && !strings.Contains(o.stdout, words) {
			t.Errorf("doctor on %s: %+v", lock, o)
		}
	}
	cloudlock("run", "--lock", strings.Repeat("n", 250), "echo", "ran").wantRan(t)

	cloudlock("acquire", "--lock", "ahead")
	if err := os.Chtimes(filepath.Join(b.Name, "ahead"), time.Time{}, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	if o := cloudlock("doctor", "--lock", "ahead"); o.code != 0 || !strings.Contains(o.stdout, "`touch ") {
		t.Errorf("doctor on a file that is dated ahead: %+v", o)
	}
}
