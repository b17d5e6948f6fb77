package console

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

const (
	backgroundQuery = "\x1b]11;?"
	// A program that waits for a reply follows its query with this one, which every terminal answers.
	cursorQuery    = "\x1b[6n"
	leaveAltScreen = "\x1b[?1049l"
)

func TestDemoConsoleOnASilentTerminal(t *testing.T) {
	t.Parallel()
	term := harness.NewOperator(t).Console(80, 24, "demo")
	term.Await("demo: local chain, staged faults", "▲ 9 divergent", "live", "? help")
	term.Press("gn\r") // three keys in one read
	term.Await("Reported failure, but it succeeded", "relayer", "via a gas sponsor")
	term.Press("?")
	term.Await("Each row is an execution")
	term.Press("\x1b")
	term.Await("Attribution")
	output := term.Quit()
	if strings.Contains(output, cursorQuery) {
		t.Error("something asked the terminal a question, and waited for the answer")
	}
	harness.WantText(t, output, leaveAltScreen)
}

func TestPlainCommandsAskTheTerminalNothing(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"--help"}, {"palette"}} {
		code, output := harness.NewOperator(t).Console(80, 24, args...).Wait()
		if code != 0 || strings.Contains(output, backgroundQuery) || strings.Contains(output, cursorQuery) {
			t.Errorf("%v exits %d, having written %q", args, code, output)
		}
	}
}

func TestConsoleTakesItsThemeFromALateAnswer(t *testing.T) {
	t.Parallel()
	term := harness.NewOperator(t).Console(80, 24)
	term.Await(backgroundQuery, "reckon demo", "38;5;255m")
	term.Press("\x1b]11;rgb:ffff/ffff/ffff\x1b\\")
	term.Await("38;5;234m")
	testkit.Must(t, term.Cmd.Process.Signal(syscall.SIGTERM))
	_, output := term.Wait()
	harness.WantText(t, output, leaveAltScreen)
}

func TestConsoleRecoversFromAnOutageAndRemembers(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent := w.Wallet("agent")
	pay := func(id, status string) stage.Line {
		return stage.Line{
			ID: id, Agent: agent.Address, Status: status, TxHash: w.Must(agent, stage.Transfer(w.Token, w.Stranger, 1)),
		}
	}
	record := testkit.Record(t, pay("first", "success"))
	proxy := testkit.NewProxy(t, w.Node.URL())
	o := harness.NewOperator(t)
	proxy.Down()
	term := o.Console(100, 30, record, "--rpc", proxy.URL+"/v2/a-secret-key")
	term.Await("first", "○ unchecked", "HTTP 502 Bad Gateway", "offline")
	term.Forget()
	proxy.Set(testkit.Faults{})
	term.Await("● confirmed", "live")
	testkit.Append(t, record, pay("second", "failure"))
	term.Await("▲ false-negative")
	if strings.Contains(term.Quit(), "a-secret-key") {
		t.Error("the endpoint's key was drawn")
	}

	// With no argument and no answer, the last record opens as it last stood.
	term = o.Console(100, 30, "--rpc", harness.HangingServer(t))
	term.Await("▲ false-negative", "connecting")
	term.Quit()
}

func TestCheckDrawsProgressOnATerminal(t *testing.T) {
	t.Parallel()
	record := testkit.Record(t, stage.Line{Status: "success", TxHash: harness.MadeUp("x")})
	term := harness.NewOperator(t).Console(80, 24, "check", record, "--rpc", harness.HangingServer(t))
	term.Await("0 of 1 checked")
	term.Press("\x03")
	if code, _ := term.Wait(); code != 130 {
		t.Errorf("an interrupted check exits %d", code)
	}
}

func TestAQuickQuitStillTakesTheColourReply(t *testing.T) {
	t.Parallel()
	term := harness.NewOperator(t).With("COLORTERM=truecolor").Console(80, 24)
	term.Await(backgroundQuery)
	term.Press("q")
	time.Sleep(50 * time.Millisecond)
	term.Press("\x1b]11;rgb:ffff/ffff/ffff\x1b\\")
	if _, output := term.Wait(); strings.Contains(output, "rgb:ffff") {
		t.Errorf("the reply was echoed: %q", output)
	}
}
