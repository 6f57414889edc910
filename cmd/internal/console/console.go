// Package console is cloudlock's side of stderr. Nothing in it blocks for long,
// because a full pipe must not hold up a renewal or a kill.
package console

import (
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	// backlog is how many writes wait for a stuck stderr before more are dropped.
	backlog = 1024
	// flushPatience is how long Flush waits for a stderr that takes nothing.
	flushPatience = 2 * time.Second
	eraseLine     = "\r\x1b[K"
)

// A Console writes in order, from a goroutine of its own.
type Console struct {
	file  *os.File
	start sync.Once
	queue chan func()

	mu   sync.Mutex
	live bool
}

// New returns a Console that writes to file.
func New(file *os.File) *Console { return &Console{file: file, queue: make(chan func(), backlog)} }

func (c *Console) enqueue(task func()) bool {
	c.start.Do(func() {
		go func() {
			for task := range c.queue {
				task()
			}
		}()
	})
	select {
	case c.queue <- task:
		return true
	default:
		return false
	}
}

// put writes text in place of the live line, if one is showing.
func (c *Console) put(text string, live bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.live || live {
		text = eraseLine + text
	}
	c.live = live
	if text != "" {
		c.enqueue(func() { _, _ = c.file.WriteString(text) }) // there is nowhere to report a failure
	}
}

// Write queues whole lines. It never fails.
func (c *Console) Write(p []byte) (int, error) {
	c.put(string(p), false)
	return len(p), nil
}

// IsTerminal reports whether somebody is probably watching.
func (c *Console) IsTerminal() bool { return term.IsTerminal(int(c.file.Fd())) }

// Live shows untrusted text on a line that the next output replaces. It reports
// false, and shows nothing, unless the file is a terminal that can do that.
func (c *Console) Live(text string) bool {
	if !c.IsTerminal() || os.Getenv("TERM") == "dumb" {
		return false
	}
	line := Escape(text)
	if width, _, err := term.GetSize(int(c.file.Fd())); err == nil && width > 1 {
		line = cut(line, width-1) // a line that wrapped could not be erased
	}
	c.put(line, true)
	return true
}

// Flush erases the live line, and waits a short while for all to be written.
func (c *Console) Flush() {
	c.put("", false)
	done := make(chan struct{})
	if !c.enqueue(func() { close(done) }) {
		return
	}
	select {
	case <-done:
	case <-time.After(flushPatience):
	}
}

// EndLive erases the live line, if one is showing, before others write.
func (c *Console) EndLive() {
	c.mu.Lock()
	live := c.live
	c.mu.Unlock()
	if live {
		c.Flush()
	}
}
