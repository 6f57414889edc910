package platforms

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (s *scene) write(name, text string) {
	s.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(strings.ReplaceAll(text, "\n", "\r\n")), 0o666); err != nil {
		s.Fatal(err)
	}
}

func TestABatchFilesArgumentStaysOneArgument(t *testing.T) {
	s := newScene(t, windows)
	for _, name := range []string{"pass on.bat", "pass.CMD"} {
		s.write(name, "@"+s.job+" exit 3 %*\n")
	}
	// A % is not among these, because Wine's cmd.exe expands what %* gives it a second time.
	args := []string{"x?a=1&b=2", "two words", "", "a|b", "<in>out", "(a^b)", `C:\my dir\`, "wow!", "a,b;c"}
	s.want(s.call(append([]string{"run", "--", `.\pass on.bat`}, args...)...), 3, strings.Join(args, "\n")+"\n")
	s.want(s.call("run", "--", "./pass", "a&b"), 3, "a&b\n")
	s.want(s.call("run", "--", `.\pass.CMD`, "a\nb"), 126, "", "line break")
	s.want(s.call("run", "--", `.\pass.CMD`, `a" & echo "b`), 126, "", "quote")
}

func TestWhatAUserOfWindowsTypesRunsOrGetsAdviceForWindows(t *testing.T) {
	s := newScene(t, windows)
	s.write("ok.bat", "@echo ok\n")
	s.write("s.ps1", "Write-Output ok\n")
	s.want(s.call("run", "--", "echo", "hello"), 0, "hello\n")
	s.want(s.call("run", "-c", `echo "one" && exit 7`), 7, "\"one\" \n")
	s.want(s.call("run", "--", "ok.bat"), 127, "", `write .\ok.bat`)
	s.want(s.call("run", "--", `.\s.ps1`), 126, "", "powershell -File")
	s.want(s.call("run", "--", "absent"), 127, "", "Task Scheduler")
	s.want(s.call("run", "--schedule", "'30", "2", "*", "*", "*'", "--", "echo"), 64, "", `"30 2 * * *"`)
	s.want(s.call("run", "--schedule", "'@daily'", "--", "echo"), 64, "", "double quotes")
	for _, url := range []string{"file://C:/absent/job", "file:///C:/absent/job", `file://C:\absent\job`} {
		s.want(s.start(nil, "status", "--lock", url).finish(), 69, "", `mkdir "C:\absent"`)
	}
}

// Explorer starts a program from a shortcut, and from the Startup folder.
func TestAStartFromExplorerRunsTheJob(t *testing.T) {
	s := newScene(t, windows)
	job, err := os.ReadFile(filepath.Join(builds, "windows_amd64", "job.exe"))
	if err == nil {
		err = os.WriteFile(filepath.Join(s.dir, "explorer.exe"), job, 0o777)
	}
	if err != nil {
		t.Fatal(err)
	}
	s.cloudlock = []string{s.cloudlock[0], filepath.Join(s.dir, "explorer.exe"), "start", s.cloudlock[1]}
	s.want(s.call("run", "--", s.job, "exit", "0", "ran"), 0, "ran\n")
}
