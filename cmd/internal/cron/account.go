package cron

import (
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
)

// An account is the user of a system crontab's line.
type account struct {
	name, home string
	// ids is zero for the user that we are.
	ids supervise.User
}

// accountOf returns nil for a line that has no user field.
func accountOf(name string) (*account, error) {
	if name == "" {
		return nil, nil
	}
	u, err := user.Lookup(name)
	if err != nil {
		return nil, config.Usage(fmt.Sprintf("this host has no user %q", name), "add the user; if the file has no user fields, pass --system=false")
	}
	a := &account{name: name, home: u.HomeDir}
	switch us := os.Geteuid(); {
	case u.Uid == strconv.Itoa(us):
		return a, nil
	case us != 0:
		return nil, config.Usage(fmt.Sprintf("only root can run a job as %q", name), "run cloudlock as root, or give that user a crontab and a copy of its own")
	}
	groups, err := u.GroupIds()
	if err != nil {
		return nil, fmt.Errorf("cannot list the groups of %q: %w", name, err)
	}
	var ids []int
	for _, text := range append([]string{u.Uid, u.Gid}, groups...) {
		id, err := strconv.Atoi(text)
		if err != nil {
			return nil, fmt.Errorf("an ID of %q is not valid: %w", name, err)
		}
		ids = append(ids, id)
	}
	a.ids = supervise.User{UID: ids[0], Groups: slices.Compact(ids[1:])}
	return a, nil
}

// environment returns the job's variables. Under an account they are cron's few, with
// nothing of ours, which may hold the bucket's credentials.
func (o order) environment(a *account, shell string) []string {
	env := os.Environ()
	if a != nil {
		env = []string{"HOME=" + a.home, "PATH=/usr/bin:/bin"}
	}
	if shell != "" {
		env = append(env, "SHELL="+shell)
	}
	for _, v := range o.Variables {
		env = append(env, v.Name+"="+v.Value)
	}
	if a != nil {
		env = append(env, "LOGNAME="+a.name) // which no crontab can change
	}
	return lastOfEach(env)
}

// lastOfEach drops the values that are replaced, since programs differ on which of two counts.
func lastOfEach(env []string) (unique []string) {
	places := map[string]int{}
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if i, seen := places[name]; seen {
			unique[i] = entry
		} else {
			places[name], unique = len(unique), append(unique, entry)
		}
	}
	return unique
}
