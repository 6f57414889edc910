package renewer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/tempdir"
	"github.com/cloudlock-cli/cloudlock/internal/work"
)

const (
	// A renewer that is at work on a request says so at each heartbeat. One that is silent
	// for the patience has been suspended or is starved.
	heartbeat = time.Second
	patience  = 5 * time.Second
)

// A control is the private directory through which other commands find a holder's renewer.
// It has a socket, a description of the hold, and word of what went wrong, because a
// renewer has no stderr. It goes once every lock has been released on this host.
type control string

// controlName is short, as a socket's path has about 100 bytes.
func controlName(id string) string {
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("hold-%x", sum[:7])
}

func (c control) file(name string) string { return filepath.Join(string(c), name) }

func (c control) socket() string { return c.file("ask") }

// lapseFile says when a lease was last left unrenewed.
func (c control) lapseFile() string { return c.file("lapse") }

// endingFile exists while the release waits only for processes that cannot be killed.
func (c control) endingFile() string { return c.file("ending") }

// workLossFile says why the work was stopped, and lossFile why one lock was lost.
func (c control) workLossFile() string     { return c.file("lost") }
func (c control) lossFile(lock int) string { return c.file("lost-" + strconv.Itoa(lock)) }

func (c control) lapse() string {
	text, _ := os.ReadFile(c.lapseFile()) // There is usually none.
	return string(text)
}

func (c control) isEnding() bool {
	_, err := os.Stat(c.endingFile())
	return err == nil
}

func (c control) knowsOfLoss() bool {
	files, _ := fs.Glob(os.DirFS(string(c)), "lost*")
	return len(files) > 0
}

// lossOf returns why a lock no longer covers its work, if that is known.
func (c control) lossOf(lock int) (loss work.Loss, lost bool) {
	if loss, lost = work.ReadLoss(c.workLossFile()); lost {
		loss.Reason = "its work was stopped: " + loss.Reason
		return loss, true
	}
	return work.ReadLoss(c.lossFile(lock))
}

// A description is what others need to know of a hold, even if its renewer has died.
type description struct {
	Locks          []describedLock
	Renewer, Guard work.Process
	// Work is nil if the hold guards none.
	Work  *work.Work
	Grace time.Duration
}

type describedLock struct{ URL, Namespace, Name string }

// indexOf finds a lock by its name alone, since the ID implies the store, and the settings
// that gave the store and the namespace may be gone by the time of the release.
func (d description) indexOf(target config.Target) int {
	full := path.Join(target.Namespace, target.Name)
	if i := slices.IndexFunc(d.Locks, func(l describedLock) bool { return path.Join(l.Namespace, l.Name) == full }); i >= 0 || target.Namespace != "" {
		return i
	}
	return slices.IndexFunc(d.Locks, func(l describedLock) bool { return l.Name == target.Name })
}

// A hold is a control with its description.
type hold struct {
	control
	description
}

// findHolds returns this user's holds whose directories match a pattern. Root also finds
// other users', but without any process, since it must signal none on their word.
func findHolds(pattern string) (holds []hold) {
	for _, dir := range tempdir.Find(pattern) {
		own, h := tempdir.IsOwn(dir), hold{control: control(dir)}
		if info, err := os.Lstat(h.file("hold")); err != nil || !info.Mode().IsRegular() || !own && os.Geteuid() != 0 {
			continue
		}
		if text, err := os.ReadFile(h.file("hold")); err != nil || json.Unmarshal(text, &h.description) != nil {
			continue
		}
		if !own {
			h.description = description{Locks: h.Locks}
		}
		holds = append(holds, h)
	}
	return holds
}

func findHold(id string) (hold, bool) {
	if holds := findHolds(controlName(id)); len(holds) > 0 {
		return holds[0], true
	}
	return hold{}, false
}

// listen makes the directory, which must be new so that it is known to be ours.
func (h hold) listen() (net.Listener, error) {
	text, err := json.Marshal(h.description)
	if err == nil {
		err = os.Mkdir(string(h.control), 0o700)
	}
	if err != nil {
		return nil, err
	}
	var socket net.Listener
	if err = os.WriteFile(h.file("hold"), text, 0o600); err == nil {
		socket, err = net.Listen("unix", h.socket())
	}
	if err != nil {
		h.remove()
	}
	return socket, err
}

func (c control) remove() { _ = os.RemoveAll(string(c)) }

// A request asks a renewer to release some of its locks. With none, it asks it to release
// all if its work is over.
type request struct {
	// Locks are indexes into the description's.
	Locks    []int
	Caller   work.Process
	ExitCode *int
}

// A reply is a heartbeat, a warning or the answer.
type reply struct {
	Warning string
	Answer  *answer
}

type answer struct {
	// Released lists the locks of the request that have been freed.
	Released []int
	// Survivors names the processes for whose end the release has to wait.
	Survivors []string
	// Lapse is what the lapse file says, as that may be gone by the time of the answer.
	Lapse string
	// Last is set if the renewer has nothing left to hold.
	Last bool
}

// ask sends a request. It returns when the renewer has hung up, which one that has nothing
// left to hold does by ending. The answer is nil if it gave none.
func (c control) ask(ctx context.Context, r request, warn func(string)) (got *answer) {
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "unix", c.socket())
	if err != nil {
		return nil
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	err = json.NewEncoder(conn).Encode(r)
	for replies := json.NewDecoder(conn); err == nil; {
		var next reply
		_ = conn.SetDeadline(time.Now().Add(patience))
		if err = replies.Decode(&next); next.Warning != "" {
			warn(next.Warning)
		}
		got = cmp.Or(next.Answer, got)
	}
	return got
}

// A client is the renewer's end of a request.
type client struct {
	request
	conn net.Conn
}

func (c *client) send(r reply) error {
	_ = c.conn.SetWriteDeadline(time.Now().Add(heartbeat))
	return json.NewEncoder(c.conn).Encode(r)
}

func (c *client) hangUp() { _ = c.conn.Close() }

// accept passes each request to serve, and sends heartbeats until somebody hangs up.
func accept(socket net.Listener, serve func(*client)) {
	for {
		conn, err := socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(heartbeat) // Descriptors may be short for a while.
			continue
		}
		go func() {
			c := &client{conn: conn}
			defer c.hangUp()
			if json.NewDecoder(conn).Decode(&c.request) != nil {
				return
			}
			go serve(c)
			for c.send(reply{}) == nil {
				time.Sleep(heartbeat)
			}
		}()
	}
}
