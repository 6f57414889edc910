//go:build unix

package cli_test

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

func TestMain(m *testing.M) {
	// Many scripts wait for a lease, so cores are not what limits them.
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	os.Exit(testenv.Main(m))
}

// TestCLI runs the scripts that need no store but a directory. They begin with
// no settings at all.
func TestCLI(t *testing.T) {
	t.Parallel()
	eachScript(t, "testdata/cli", func(t *testing.T, script string) { runScript(t, script, testenv.BaseEnv(t), nil) })
}

// TestLocal runs the scripts whose result no store can change, on the local store,
// with the lock named "job".
func TestLocal(t *testing.T) {
	t.Parallel()
	eachScript(t, "testdata/local", func(t *testing.T, script string) { runOn(t, script, testenv.Local) })
}

// TestSharing is TestLocal for the scripts on slots, the queue and several locks.
func TestSharing(t *testing.T) {
	t.Parallel()
	eachScript(t, "testdata/sharing", func(t *testing.T, script string) { runOn(t, script, testenv.Local) })
}

// TestStores runs each script on each store. These are the scripts that depend on a
// store's conditions, clock, listing or names.
func TestStores(t *testing.T) {
	t.Parallel()
	eachScript(t, "testdata/stores", func(t *testing.T, script string) { runOnEach(t, script, testenv.Kinds...) })
}

// TestReleased runs the scripts that have the last release as the command "released".
// The stores are one for each way of storing a record: in a file, an object or a log.
func TestReleased(t *testing.T) {
	t.Parallel()
	eachScript(t, "testdata/released", func(t *testing.T, script string) {
		runOnEach(t, script, testenv.Local, testenv.S3, testenv.OSS)
	})
}

func runOnEach(t *testing.T, script string, kinds ...testenv.Kind) {
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			runOn(t, script, kind)
		})
	}
}

func runOn(t *testing.T, script string, kind testenv.Kind) {
	bucket := testenv.NewBucket(t, kind)
	runScript(t, script, append(bucket.Env(), "CLOUDLOCK_LOCK=job"), bucket)
}

func eachScript(t *testing.T, dir string, run func(t *testing.T, script string)) {
	scripts, err := filepath.Glob(dir + "/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatal("no scripts: ", err)
	}
	for _, script := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".txtar"), func(t *testing.T) {
			t.Parallel()
			run(t, script)
		})
	}
}

// installPrograms returns a directory with the commands that a script may use.
func installPrograms(t *testing.T, script string) string {
	programs := map[string]string{"cloudlock": testenv.Binary(t)}
	switch filepath.Base(filepath.Dir(script)) {
	case "released":
		programs["released"] = testenv.Released(t)
	case "sharing":
		// Slots, waiting and several locks are where one process does most at once.
		programs["cloudlock"] = testenv.RaceBinary(t)
	}
	bin := t.TempDir()
	for name, path := range programs {
		if err := os.Symlink(path, filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	return bin
}

func runScript(t *testing.T, script string, env []string, bucket *testenv.Bucket) {
	bin := installPrograms(t, script)
	testscript.Run(t, testscript.Params{
		Files: []string{script},
		Setup: func(e *testscript.Env) error {
			e.Vars = append(append(e.Vars, env...), "PATH="+bin+":"+os.Getenv("PATH"), "XDG_STATE_HOME="+e.WorkDir+"/state", "XDG_CONFIG_HOME="+e.WorkDir+"/config")
			return nil
		},
		Condition: func(name string) (bool, error) {
			return name == "root" && os.Geteuid() == 0 || bucket != nil && name == string(bucket.Kind), nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			"await": await,
			// put KEY FILE writes an object by hand.
			"put": func(ts *testscript.TestScript, _ bool, args []string) {
				bucket.Put(t, args[0], []byte(ts.ReadFile(args[1])))
			},
			// holds KEY [FILE] checks that an object exists, with those contents.
			"holds": func(ts *testscript.TestScript, neg bool, args []string) {
				body, ok := bucket.Read(t, args[0])
				if ok == neg || len(args) > 1 && !bytes.Equal(body, []byte(ts.ReadFile(args[1]))) {
					ts.Fatalf("%s: exists %v, with %q", args[0], ok, body)
				}
			},
			// load NAME FILE sets a variable from a file.
			"load": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile(args[1])))
			},
		},
	})
}

// exits N COMMAND... runs a command and checks its exit status. N may be a choice, as in 0|69.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err, code := ts.Exec(args[1], args[2:]...), 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if !slices.Contains(strings.Split(args[0], "|"), strconv.Itoa(code)) {
		ts.Fatalf("exit status %d; want %s", code, args[0])
	}
}

// await FILE waits for a file to have contents, and await TEXT COMMAND... for a
// command to print that text.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if len(args) == 1 {
			if info, err := os.Stat(ts.MkAbs(args[0])); err == nil && info.Size() > 0 {
				return
			}
		} else if ts.Exec(args[1], args[2:]...) == nil && strings.Contains(ts.ReadFile("stdout"), args[0]) {
			return
		}
	}
	ts.Fatalf("gave up waiting")
}
