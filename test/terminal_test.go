package test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
)

// closedPort is the URL of a loopback port that this test opened and has closed again.
func closedPort(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	testkit.Must(t, l.Close())
	return "http://" + l.Addr().String()
}

// hangingServer takes connections and never answers.
func hangingServer(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, l.Close()) })
	return "http://" + l.Addr().String()
}

// A terminal is a pseudo-terminal that answers no query by itself.
type terminal struct {
	t     testing.TB
	cmd   *exec.Cmd
	pty   *os.File
	ended chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
	mark   int
}

func (o operator) console(width, height uint16, args ...string) *terminal {
	return o.attach(width, height, o.command(args...))
}

func (o operator) attach(width, height uint16, cmd *exec.Cmd) *terminal {
	term := &terminal{t: o.t, cmd: cmd, ended: make(chan struct{})}
	var err error
	term.pty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Cols: width, Rows: height})
	testkit.Must(o.t, err)
	go func() {
		defer close(term.ended)
		_, _ = io.Copy(term, term.pty) // it ends in an error, when the program has gone
	}()
	o.t.Cleanup(func() {
		_ = term.cmd.Process.Kill() // it has usually ended
		_ = term.pty.Close()
		if o.t.Failed() {
			o.t.Logf("last drawn:\n%s", ansi.Strip(term.recent()))
		}
	})
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.output.Write(p)
}

// recent is what was drawn since forget was last called.
func (term *terminal) recent() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.output.String()[term.mark:]
}

func (term *terminal) forget() {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.mark = term.output.Len()
}

func (term *terminal) press(keys string) {
	term.forget()
	_, err := term.pty.WriteString(keys)
	testkit.Must(term.t, err)
}

func (term *terminal) await(texts ...string) {
	term.t.Helper()
	for _, text := range texts {
		testkit.Eventually(term.t, "the screen shows "+text, func() bool {
			drawn := term.recent()
			return strings.Contains(drawn, text) || strings.Contains(ansi.Strip(drawn), text)
		})
	}
}

// wait returns the exit code, and all that was ever drawn.
func (term *terminal) wait() (int, string) {
	if err := term.cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		term.t.Fatal(err)
	}
	<-term.ended
	return term.cmd.ProcessState.ExitCode(), term.output.String()
}

func (term *terminal) quit() string {
	term.t.Helper()
	term.press("q")
	code, output := term.wait()
	if code != 0 {
		term.t.Errorf("the console exits %d", code)
	}
	return output
}

const (
	backgroundQuery = "\x1b]11;?"
	// A program that waits for a reply follows its query with this one, which every terminal answers.
	cursorQuery    = "\x1b[6n"
	leaveAltScreen = "\x1b[?1049l"
)

func TestDemoConsoleOnASilentTerminal(t *testing.T) {
	t.Parallel()
	term := newOperator(t).console(80, 24, "demo")
	term.await("demo: local chain, staged faults", "▲ 8 divergent", "live", "? help")
	term.press("gn\r") // three keys in one read
	term.await("Reported failure, but it succeeded", "relayer", "station", "via gas-station")
	term.press("?")
	term.await("previous divergence")
	term.press("\x1b")
	term.await("Attribution")
	output := term.quit()
	if strings.Contains(output, cursorQuery) {
		t.Error("something asked the terminal a question, and waited for the answer")
	}
	wantText(t, output, leaveAltScreen)
}

func TestPlainCommandsAskTheTerminalNothing(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"--help"}, {"palette"}} {
		code, output := newOperator(t).console(80, 24, args...).wait()
		if code != 0 || strings.Contains(output, backgroundQuery) || strings.Contains(output, cursorQuery) {
			t.Errorf("%v exits %d, having written %q", args, code, output)
		}
	}
}

func TestConsoleTakesItsThemeFromALateAnswer(t *testing.T) {
	t.Parallel()
	term := newOperator(t).console(80, 24)
	term.await(backgroundQuery, "reckon demo", "38;5;255m")
	term.press("\x1b]11;rgb:ffff/ffff/ffff\x1b\\")
	term.await("38;5;234m")
	testkit.Must(t, term.cmd.Process.Signal(syscall.SIGTERM))
	_, output := term.wait()
	wantText(t, output, leaveAltScreen)
}

func TestConsoleRecoversFromAnOutageAndRemembers(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent := w.Wallet("agent")
	pay := func(id, status string) stage.Line {
		return stage.Line{ID: id, Agent: agent.Address, Status: status, TxHash: w.Must(agent, stage.Transfer(w.Token, w.Stranger, 1))}
	}
	record, proxy, o := testkit.Record(t, pay("first", "success")), testkit.NewProxy(t, w.Node.URL()), newOperator(t)
	proxy.Down()
	term := o.console(100, 30, record, "--rpc", proxy.URL+"/v2/a-secret-key")
	term.await("first", "○ unchecked", "HTTP 502 Bad Gateway", "offline")
	term.forget()
	proxy.Set(testkit.Faults{})
	term.await("● confirmed", "live")
	testkit.Append(t, record, pay("second", "failure"))
	term.await("▲ false-negative")
	if strings.Contains(term.quit(), "a-secret-key") {
		t.Error("the endpoint's key was drawn")
	}

	// With no argument and no answer, the last record opens as it last stood.
	term = o.console(100, 30, "--rpc", hangingServer(t))
	term.await("▲ false-negative", "connecting")
	term.quit()
}

func TestCheckDrawsProgressOnATerminal(t *testing.T) {
	t.Parallel()
	record := testkit.Record(t, stage.Line{Status: "success", TxHash: madeUp("x")})
	term := newOperator(t).console(80, 24, "check", record, "--rpc", hangingServer(t))
	term.await("0 of 1 checked")
	term.press("\x03")
	if code, _ := term.wait(); code != 130 {
		t.Errorf("an interrupted check exits %d", code)
	}
}
