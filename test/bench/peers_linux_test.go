package bench

import (
	"io"
	"math/rand/v2"
	"net"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

func freePort(b testing.TB) string {
	port, err := testenv.FreePort()
	check(b, err)
	return port
}

func peerEnv(b testing.TB) []string {
	return append(testenv.BaseEnv(b), "ETCDCTL_API=3", "CHECKPOINT_DISABLE=1")
}

// serve starts a peer's server, and returns once its client can take a lock.
func serve(b testing.TB, server, client []string) {
	env := peerEnv(b)
	version, _ := exec.Command(client[0], "version").Output() // if it is missing, start says so
	b.Log(strings.SplitN(string(version), "\n", 2)[0])
	start(b, b.TempDir(), env, server...)
	await(b, server[0], func() bool { return start(b, "", env, client...).status(time.Minute) == 0 })
}

// startEtcd and startConsul return the address of a server of one node.
func startEtcd(b testing.TB) string {
	addr, peers := "127.0.0.1:"+freePort(b), "http://127.0.0.1:"+freePort(b)
	serve(b, []string{
		"etcd", "--listen-client-urls", "http://" + addr, "--advertise-client-urls", "http://" + addr,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default=" + peers,
	}, []string{"etcdctl", "--endpoints", addr, "lock", "ready", "true"})
	return addr
}

func startConsul(b testing.TB) string {
	port := freePort(b)
	serve(b, []string{
		"consul", "agent", "-dev", "-bind", "127.0.0.1", "-client", "127.0.0.1", "-http-port", port, "-dns-port", "-1", "-grpc-port", "-1",
		"-server-port", freePort(b), "-serf-lan-port", freePort(b), "-serf-wan-port", freePort(b), "-hcl", "disable_update_check = true",
	}, []string{"consul", "lock", "-http-addr", "127.0.0.1:" + port, "ready", "true"})
	return "127.0.0.1:" + port
}

// A link is a stretch of network on loopback, which has latency and can be cut.
type link struct {
	addr string
	cut  atomic.Bool
}

func newLink(b testing.TB, target string, roundTrip time.Duration) *link {
	return newUnevenLink(b, target, roundTrip, roundTrip)
}

// newUnevenLink returns a link whose round trips lie between the two times.
func newUnevenLink(b testing.TB, target string, least, most time.Duration) *link {
	crossing := func() time.Duration { return (least + rand.N(most-least+1)) / 2 }
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	l := &link{addr: listener.Addr().String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			// The kernel has already shaken hands, so the first bytes pay for that.
			connected := time.Now().Add(2 * crossing())
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			go l.carry(far, near, connected, crossing)
			go l.carry(near, far, connected, crossing)
		}
	}()
	return l
}

func (l *link) carry(to io.WriteCloser, from io.Reader, notBefore time.Time, delay func() time.Duration) {
	type packet struct {
		due  time.Time
		data []byte
	}
	packets := make(chan packet, 256)
	defer close(packets)
	go func() {
		for p := range packets {
			// Go's timers would add up to a millisecond to each crossing.
			for time.Now().Before(p.due) {
				_ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(time.Until(p.due)))), nil) // the loop covers an interruption
			}
			_, _ = to.Write(p.data) // the other direction notices a broken connection
		}
		_ = to.Close()
	}()
	for {
		data := make([]byte, 16<<10)
		n, err := from.Read(data)
		if n > 0 && !l.cut.Load() {
			packets <- packet{time.Now().Add(max(0, time.Until(notBefore)) + delay()), data[:n]}
		}
		if err != nil {
			return
		}
	}
}
