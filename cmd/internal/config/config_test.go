package config

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"github.com/cloudlock-cli/cloudlock/providers"
)

// load reads file from the working directory, with the given flags.
func load(t *testing.T, file string, scope Scope, args ...string) (Config, error) {
	t.Helper()
	return loadWith(t, nil, file, scope, args...)
}

// loadWith is load with the given variables, and no others of ours.
func loadWith(t *testing.T, env map[string]string, file string, scope Scope, args ...string) (Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile(fileName, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CLOUDLOCK_CONFIG", "")
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("config", "", "")
	for _, k := range keys {
		t.Setenv(k.env, "")
		if k.flag != "" {
			flags.String(k.flag, "", "")
		}
	}
	for name, value := range env {
		t.Setenv(name, value)
	}
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	given := Flags{}
	flags.Visit(func(f *pflag.Flag) { given[f.Name] = f.Value.String() })
	configs, err := LoadEach([]Flags{given}, scope)
	return configs[0], err
}

const clean = `# Locks für die Nacht
vendor=ALIBABA
bucketName=acme-locks
lockFile=nächtlich
endpoint=https://oss-eu-central-1.aliyuncs.com
accessId=LTAI0000
accessKey=hunter2${x}=
ttl=90
`

func TestFileAsPeopleSaveIt(t *testing.T) {
	want, err := load(t, clean, Scope{})
	if err != nil || want.Location.AccessKey != "hunter2${x}=" || want.Name != "nächtlich" || want.TTL != 90*time.Second {
		t.Fatalf("%+v, %v", want, err)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, file := range map[string]string{
		"CRLF":            with("\n", "\r\n"),
		"CR":              with("\n", "\r"),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          utf16,
		"Latin-1 comment": with("für", "f\xfcr"),
		"colons":          with("vendor=", "vendor: ", "ttl=", "  ttl : "),
		"escapes":         with("https://", `https\://`, "ä", `\u00e4`),
		"trailing spaces": with("\n", " \t\u00a0\n"),
		"letter case":     with("bucketName", "BUCKETNAME", "accessId", "accessID"),
		"continuation":    with("acme-locks", "acme-\\\r\n    locks"),
		"no last newline": strings.TrimSpace(clean),
		"empty values":    clean + "region=\n\nwait\n",
	} {
		if got, err := load(t, file, Scope{}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestBadFileNamesTheCauseAndNoSecret(t *testing.T) {
	for extra, want := range map[string]string{
		"acessKey=hunter2":             "did you mean accessKey",
		"bucket=x":                     "did you mean bucketName",
		"colour=blue":                  `unknown key "colour"`,
		"hunter2hunter2":               "line 9",
		"hunter2hunter2==":             "line 9",
		"accessKeyhunter2":             "line 9",
		`accessKey=hunter2\uZZZZ`:      "line 9",
		"=hunter2":                     "is not a property",
		"vendor=GPC":                   "did you mean GCP",
		"ttl=1m\\\naccessKey=hunter2":  "ttl in cloud-lock.properties",
		"keep=maybe":                   "true or false",
		"lockFile=n\xe4chtlich":        "UTF-8",
		"lockFile=s3://a:hunter2@b/k":  "s3://BUCKET/NAME",
		"lockFile=https://h/k?hunter2": "gs://BUCKET/NAME",
		"lockFile=gs:/b/k":             "gs://BUCKET/NAME",
		"lockFile=gs://b/k":            "contradicts",
		"verbose=true\nquiet=true":     "contradicts",
		strings.Repeat("#", 64<<10):    "64 KiB",
	} {
		_, err := load(t, clean+extra, Scope{})
		e, ok := errors.AsType[*Error](err)
		if !ok {
			t.Errorf("%.40q: %v", extra, err)
		} else if text := e.Problem + "\n" + e.Hint; !strings.Contains(text, want) || !strings.Contains(text, fileName) || strings.Contains(text, "hunter2") {
			t.Errorf("%.40q: %s", extra, text)
		}
	}
}

func TestFileAppliesToItsOwnVendorOnly(t *testing.T) {
	for _, c := range []struct {
		file string
		args []string
		want providers.Location
	}{
		{clean, []string{"--lock=s3://b/k"}, providers.Location{Vendor: providers.AWS, Bucket: "b"}},
		{clean, []string{"--vendor=local"}, providers.Location{Vendor: providers.Local}},
		{"lockFile=oss://b/k\naccessKey=x", []string{"--lock=s3://b/k"}, providers.Location{Vendor: providers.AWS, Bucket: "b"}},
		{"vendor=s3\nregion=r", []string{"--lock=s3://b/k"}, providers.Location{Vendor: providers.AWS, Bucket: "b", Region: "r"}},
		// As the Java library reads it
		{strings.Replace(clean, "ALIBABA", "GCP", 1), nil, providers.Location{Vendor: providers.GCP, Bucket: "acme-locks"}},
		{"", []string{"--lock=gs://b/k", "--endpoint=e"}, providers.Location{Vendor: providers.GCP, Bucket: "b", Endpoint: "e"}},
	} {
		if got, err := load(t, c.file, Scope{}, c.args...); err != nil || got.Location != c.want {
			t.Errorf("%v: %+v, %v", c.args, got.Location, err)
		}
	}
}

func TestNamespaceBoundsManyLocksUnlessThePrefixIsAURL(t *testing.T) {
	const file = "lockFile=gs://b/k\nnamespace=team"
	for scope, want := range map[Scope]string{
		{}:                                 "b||k",
		{Many: true}:                       "b|team|",
		{Many: true, Prefix: "p"}:          "b|team|p",
		{Many: true, Prefix: "gs://other"}: "other||",
	} {
		if c, err := load(t, file, scope); err != nil || c.Location.Bucket+"|"+c.Namespace+"|"+c.Name != want {
			t.Errorf("%+v: %+v, %v", scope, c, err)
		}
	}
}

func TestExampleFileLoadsWithEveryLineInEffect(t *testing.T) {
	example, err := os.ReadFile("../../../" + fileName + ".example")
	if err != nil {
		t.Fatal(err)
	}
	c, err := load(t, strings.NewReplacer("\n# ", "\n# ", "\n#", "\n").Replace(string(example)), Scope{})
	if err != nil || c.Namespace != "production" || c.Grace != DefaultGrace {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestEndpointIsShownWithoutSecrets(t *testing.T) {
	for _, endpoint := range []string{"https://a.example/?sig=hunter2", "u:hunter2@a.example", "AccountName=a;AccountKey=hunter2", "https://a.example/%hunter2"} {
		if shown := withoutSecrets(endpoint); strings.Contains(shown, "hunter2") {
			t.Error(shown)
		}
	}
}
