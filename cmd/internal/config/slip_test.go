package config

import (
	"errors"
	"strings"
	"testing"
)

var strict = Scope{Strict: true}

// wantRefusal checks that err says want and shows no secret. An empty want stands for no error.
func wantRefusal(t *testing.T, input string, err error, want string) {
	t.Helper()
	said := ""
	if e, ok := errors.AsType[*Error](err); ok {
		said = e.Problem + "\n" + e.Hint + "\n"
	}
	if (want == "") != (err == nil) || !strings.Contains(said, want) || strings.Contains(said, "hunter2") {
		t.Errorf("%s: got %q (%v), want %q", input, said, err, want)
	}
}

func TestSlipInTheFileIsRefusedWithTheLineToWrite(t *testing.T) {
	const hook = "onFailure="
	for line, want := range map[string]string{
		`lockFile="backup"`:            "lockFile in " + fileName + ": the quotes are part of the value\nwrite lockFile=backup\n",
		`lockFile=“backup”`:            "write lockFile=backup\n",
		`lockFile="backup" # nightly`:  "write lockFile=backup\n",
		`lockFile=backup # nightly`:    "write lockFile=backup\n",
		`lockFile=backup ; nightly`:    "write lockFile=backup\n",
		`lockFile=backup #`:            "write lockFile=backup\n",
		`lockFile=back\u200bup`:        "write lockFile=backup\n",
		`lockFile=na\u0308chtlich`:     "write lockFile=n\u00e4chtlich\n",
		`lockFile=team\nightly`:        "write lockFile=team/nightly\n",
		`lockFile="oss://a:hunter2@b"`: "without quotes",
		`namespace='team'`:             "write namespace=team\n",
		`namespace=""`:                 "without quotes",
		`vendor="ALIBABA"`:             "write vendor=ALIBABA\n",
		`accessKey="hunter2"`:          "without quotes",
		`ttl=90s	#the default`:         "write ttl=90s\n",
		`bucketName=C:\locks`:          `write bucketName=C:\\locks` + "\n",
		`bucketName=C:\temp`:           `write bucketName=C:\\temp` + "\n",
		`bucketName=C\:\\temp`:         "",
		`lockFile=build #7`:            "",
		`lockFile=a;b#c`:               "",
		`lockFile="a" and "b"`:         "",
		`lockFile=می\u200cشود`:         "",

		"bucketName=C:\\locks\\\naccessKey=hunter2": "backslash",

		hook + `'mail -s failed hunter2'`:               "quotes",
		hook + `curl -d "{\"text\": 1}" hunter2`:        "backslash",
		hook + "echo \\\n  \\$hunter2":                  "backslash",
		hook + `C:\tools\notify.bat`:                    "backslash",
		hook + `tools\notify.bat hunter2`:               "backslash",
		hook + `powershell -File "C:\tools\run.ps1"`:    "backslash",
		hook + `"C:\\Program Files\\notify.bat"`:        "",
		hook + `printf 'it failed.\nsorry\n' | mail me`: "",
		hook + `curl -d "{\\"text\\": 1}" https\://a/b`: "",
		hook + "echo \\\r\n  a # the shell's comment":   "",
		hook + `"$HOME/my hooks/alert"`:                 "",
		hook + `'/opt/my hooks/alert'`:                  "",
		hook + `"./alert" "$CLOUDLOCK_RUN_LOCK"`:        "",
	} {
		file := clean + line + "\n# C:\\locks"
		_, err := load(t, file, strict, "--config="+fileName)
		wantRefusal(t, line, err, want)
		if c, _ := load(t, file, Scope{}, "--config="+fileName); (len(c.Warnings) == 1) != (want != "") {
			t.Errorf("%s: a scope that is not strict gets the warnings %v", line, c.Warnings)
		}
	}
}

// Docker's --env-file keeps quotes, a crontab keeps comments, and cmd.exe keeps single quotes.
func TestSlipInAVariableOrAFlagIsRefused(t *testing.T) {
	for given, want := range map[string]string{
		`CLOUDLOCK_LOCK="backup"`:          "write CLOUDLOCK_LOCK=backup\n",
		`CLOUDLOCK_NAMESPACE=prod # ours`:  "write CLOUDLOCK_NAMESPACE=prod\n",
		`CLOUDLOCK_NAMESAPCE=prod`:         "did you mean CLOUDLOCK_NAMESPACE?",
		`CLOUDLOCK_BUCKET_NAME=other`:      "did you mean CLOUDLOCK_BUCKET?",
		`CLOUDLOCK_LOCK_FILE=other`:        "did you mean CLOUDLOCK_LOCK?",
		`CLOUDLOCK_BUCKET_NAME=acme-locks`: "",
		`CLOUDLOCK_HELD_LOCK=other`:        "",
		`CLOUDLOCK_SLOT=other`:             "",
		`--lock='backup'`:                  "write --lock backup\n",
		"--lock=e\u0301te\u0301":           "write --lock \u00e9t\u00e9\n",
		`--lock=oss://b/backup?ttl=5m`:     "set nothing",
		`--lock=page?id=3`:                 "",
		`--lock=channel #ops`:              "",
	} {
		t.Run(given, func(t *testing.T) {
			name, value, _ := strings.Cut(given, "=")
			env, args := map[string]string{name: value}, []string(nil)
			if strings.HasPrefix(name, "--") {
				env, args = nil, []string{given}
			}
			_, err := loadWith(t, env, clean, strict, args...)
			wantRefusal(t, given, err, want)
		})
	}
}

func TestSlipThatIsNotInEffectIsNone(t *testing.T) {
	const file = "vendor=GCP\nbucketName=b\nlockFile='overridden'\nendpoint='ignored'\n"
	_, err := load(t, file, strict, "--lock=k")
	wantRefusal(t, "a flag", err, "")
	_, err = load(t, file+"bucketName='b'\nnamespace='n'", strict, "--lock=gs://b/k")
	wantRefusal(t, "a URL", err, "")
	_, err = load(t, file, Scope{Strict: true, Many: true})
	wantRefusal(t, "many locks", err, "")
	const held = "gs://b/page?id=3 #top"
	_, err = loadWith(t, map[string]string{"CLOUDLOCK_HELD_LOCK": held, "CLOUDLOCK_LOCK": held}, file, strict)
	wantRefusal(t, "the URL that a job was given", err, "")
}

// Otherwise destroy --all would take the whole bucket.
func TestMisspeltVariableIsRefusedInAnyScope(t *testing.T) {
	_, err := loadWith(t, map[string]string{"CLOUDLOCK_NAMESAPCE": "staging"}, clean, Scope{Many: true})
	wantRefusal(t, "many locks", err, "did you mean CLOUDLOCK_NAMESPACE?")
}

func TestBlankVariableIsNone(t *testing.T) {
	env := map[string]string{"CLOUDLOCK_CONFIG": " "}
	for _, k := range keys {
		env[k.env] = " \t"
	}
	c, err := loadWith(t, env, clean+"namespace=team", strict)
	if err != nil || c.Namespace != "team" || c.Name != "nächtlich" || c.Location.AccessID != "LTAI0000" {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestHookInTheWorkingDirectoryIsAnErrorUnlessOverridden(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	c, _ := load(t, clean+"onFailure=alert hunter2", strict)
	wantRefusal(t, "the file", c.Hooks.Err, "--config "+fileName)
	c, _ = load(t, clean+"onFailure=alert hunter2", strict, "--on-failure=alert")
	wantRefusal(t, "a flag", c.Hooks.Err, "")
}
