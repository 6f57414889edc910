package capture

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	chunkSize = 64 << 10
	// maxRest bounds what is read after the job's end, when a process that it left
	// behind may still be writing. A pipe holds no more than this.
	maxRest = 1 << 20
)

// A stream copies one pipe to its destination. Reading and writing each have a
// goroutine, so that the tail can be completed while a write is stuck.
type stream struct {
	pipe        *os.File
	destination io.Writer
	tail        *tail
	chunks      chan []byte

	// ended is closed when the job has ended, read when all its output is in the
	// tail, and passed when all has been written.
	ended, read, passed chan struct{}
	// stillOpen says that some process outlives the job with the pipe's other end.
	// It is set before chunks is closed.
	stillOpen bool
	failure   atomic.Pointer[error]
}

func startStream(pipe *os.File, destination io.Writer, tail *tail) *stream {
	s := &stream{
		pipe: pipe, destination: destination, tail: tail, chunks: make(chan []byte),
		ended: make(chan struct{}), read: make(chan struct{}), passed: make(chan struct{}),
	}
	go s.readAll()
	go s.writeAll()
	return s
}

func (s *stream) end() {
	interruptRead(s.pipe)
	close(s.ended)
	<-s.read
}

func (s *stream) readAll() {
	unsent := s.readWhileJobRuns()
	var rest []byte
	rest, s.stillOpen = readRest(s.pipe)
	s.tail.add(rest)
	close(s.read)
	s.chunks <- append(unsent, rest...)
	close(s.chunks)
}

// readWhileJobRuns returns the chunk, if any, that the writer was too busy to take.
func (s *stream) readWhileJobRuns() (unsent []byte) {
	// The writer takes a chunk only when it has finished the one before, so two
	// buffers can take turns.
	buffer, other := make([]byte, chunkSize), make([]byte, chunkSize)
	for {
		n, err := s.pipe.Read(buffer)
		if err != nil {
			return nil
		}
		s.tail.add(buffer[:n])
		select {
		case s.chunks <- buffer[:n]:
			buffer, other = other, buffer
		case <-s.ended:
			return buffer[:n]
		}
	}
}

func (s *stream) writeAll() {
	defer close(s.passed)
	readerLeft := false
	for chunk := range s.chunks {
		switch err := Write(s.destination, chunk); {
		case err == nil:
		case isBrokenPipe(err):
			readerLeft = true
			_ = s.pipe.Close() // The job's next write meets a broken pipe too.
		default:
			// A pipe cannot tell the job of a full disk. Breaking it would kill a job
			// that only wanted to log, so the job goes on, and so do the writes.
			s.failure.CompareAndSwap(nil, new(err))
		}
	}
	if s.stillOpen && !readerLeft {
		file, _ := s.destination.(*os.File) // Any other writer ends with this process.
		handOver(s.pipe, cmp.Or(file, os.Stderr))
	}
	_ = s.pipe.Close()
}

// Write waits for room even if another process that shares the file, as ssh and
// Node do, has made it non-blocking.
func Write(f io.Writer, p []byte) error {
	for len(p) > 0 {
		n, err := f.Write(p)
		if !errors.Is(err, syscall.EAGAIN) {
			return err
		}
		p = p[n:]
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}
