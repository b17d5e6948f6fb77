package test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/term"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
)

// phantoms is a record that needs no chain to diverge.
func phantoms(t testing.TB, n int) string {
	var lines []stage.Line
	for i := range n {
		lines = append(lines, stage.Line{ID: fmt.Sprint("p", i), Status: "success"})
	}
	return testkit.Record(t, lines...)
}

func TestTwoConsolesShareTheirNotes(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {"--acks", "acks.jsonl"}} {
		o, args := newOperator(t), append([]string{phantoms(t, 23)}, flags...)
		one, other := o.with("USER=day").console(120, 40, args...), o.with("USER=night").console(120, 40, args...)
		one.await("23 open")
		other.await("23 open")
		other.press("g")
		one.press("gamine\r")
		other.await("22 open", "acknowledged by day")
		one.await("acknowledged p0")
		one.forget()
		other.press("u")
		one.await("23 open")

		// Both write at once, on one execution too, beside a crowd of scripts.
		var scripts sync.WaitGroup
		for i := 3; i < 23; i++ {
			scripts.Go(func() { o.exits(0, append([]string{"ack", fmt.Sprint("p", i)}, args...)...) })
		}
		one.press("gafirst\rjaone\r")
		other.press("gasecond\rjjaother\r")
		scripts.Wait()
		one.await(" 0 open")
		other.await(" 0 open")
		one.quit()
		other.quit()
		wantText(t, o.exits(0, append([]string{"check"}, args...)...), ": first", ": second", ": one", ": other", "23 acknowledged")
	}
}

func TestADroppedConnectionLosesNoSavedNote(t *testing.T) {
	t.Parallel()
	o, record := newOperator(t), phantoms(t, 1)
	screen := o.console(80, 24, record)
	screen.await("1 open")
	screen.press("alast words\r?")
	screen.await("Help")
	testkit.Must(t, screen.pty.Close())
	testkit.Must(t, screen.cmd.Process.Signal(syscall.SIGHUP))
	_ = screen.cmd.Wait() // however it ended
	wantText(t, o.exits(0, "check", record), "last words")
}

// shell runs an interactive one, as an operator's login does.
func (o operator) shell() *terminal {
	cmd := o.command()
	cmd.Env = append(cmd.Env, "PS1=ready> ", "RECKON="+cmd.Path, "PATH=/usr/bin:/bin")
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-i"}
	screen := o.attach(80, 24, cmd)
	screen.await("ready> ")
	return screen
}

func TestSuspendAndResume(t *testing.T) {
	t.Parallel()
	o, record := newOperator(t), phantoms(t, 2)
	screen := o.shell()
	screen.press(`"$RECKON" ` + record + "\r")
	screen.await("2 open")
	screen.press("\x1a")
	screen.await(leaveAltScreen, "ready> ")
	screen.press("fg\r")
	screen.await("2 open")
	screen.press("q")
	screen.await(leaveAltScreen, "ready> ")

	// With no shell behind it, as under ssh -t, it would never be resumed.
	screen = o.console(80, 24, record)
	screen.await("2 open")
	screen.press("\x1a")
	screen.await("no shell behind this console")
	screen.quit()
}

func TestTheTerminalIsRestoredAfterAnyExit(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL} {
		o := newOperator(t)
		cmd := o.command(phantoms(t, 1))
		// The session must outlive the console, as a login does.
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `sh -c 'echo $$ > pid; exec "$@"' sh "$@"; exec cat`, "sh"}, cmd.Args...)
		screen := o.attach(80, 24, cmd)
		screen.await("1 open")
		raw, err := term.GetState(int(screen.pty.Fd()))
		testkit.Must(t, err)
		screen.forget()
		kill := exec.Command("/bin/sh", "-c", fmt.Sprintf("kill -%d $(cat pid)", signal))
		kill.Dir = o.home
		testkit.Must(t, kill.Run())
		screen.await(leaveAltScreen, "\x1b[?25h", "\x1b[?2004l")
		testkit.Eventually(t, "the terminal is cooked again after "+signal.String(), func() bool {
			now, err := term.GetState(int(screen.pty.Fd()))
			return err == nil && *now != *raw
		})
		if signal == syscall.SIGQUIT {
			testkit.Eventually(t, "the crash is reported where it can be read", func() bool {
				_, after, _ := strings.Cut(screen.recent(), leaveAltScreen)
				return strings.Contains(after, "goroutine ")
			})
		}
	}
}

func TestHostileTextReachesNoTerminal(t *testing.T) {
	t.Parallel()
	const attack = "\x1b]0;owned\a\x1b[9;9H\u009b6n\u202e\x1bP"
	w, _ := testkit.World(t, 1337)
	token, proxy := w.NewToken(attack, false), testkit.NewProxy(t, w.Node.URL())
	w.Must(stage.Deployer, stage.To(token, "mint(address,uint256)", stage.Deployer.Address, 9))
	payment, text := stage.Transfer(token, w.Stranger, 9), attack+strings.Repeat("長", 1<<20/3)
	record := testkit.Record(t,
		stage.Line{ID: text, Action: text, Error: text, Intent: text, Status: "failure", TxHash: w.Must(stage.Deployer, payment), Claim: payment.Claim()},
		stage.Line{ID: "refused", Status: "success", TxHash: madeUp("x")}, stage.Line{Status: text})
	proxy.Set(testkit.Faults{Call: func(call testkit.Call, _ *testkit.Reply) *testkit.Reply {
		if strings.Contains(fmt.Sprintf("%s", call.Params), madeUp("x").Hex()) {
			return testkit.Refusal(-32000, text)
		}
		return nil
	}})
	o := newOperator(t).with("RECKON_RPC=" + proxy.URL)
	screen := o.console(80, 24, record)
	screen.await("▲ false-negative", "○ unchecked")
	for _, step := range [][2]string{{"g\r", "Reported"}, {"a\x1b[200~" + attack + "\x1b[201~\r", "acknowledged"}, {"w", "wrote a report"}, {"s", "Rejected lines"}} {
		screen.press(step[0])
		screen.await(step[1])
	}
	outputs := []string{screen.quit()}
	for _, args := range [][]string{{"check", "--all"}, {"check", "--json"}, {"report", "--filter", "divergent"}, {"ack", "--all"}, {"doctor"}, {"export", "--format", "csv"}, {"export", "--format", "md"}} {
		stdout, stderr, _ := o.run(append(args, record)...)
		outputs = append(outputs, stdout+stderr)
	}
	for i, output := range outputs {
		for _, part := range []string{"\x1b]0;", "\a", "\x1b[9;9H", "\u009b", "\u202e", "\x1bP"} {
			if strings.Contains(output, part) || output == "" {
				t.Errorf("output %d has %q, or is empty", i, part)
			}
		}
	}
	if entries, _ := os.ReadDir(o.home); len(entries) != 2 {
		t.Errorf("beside the state folder and one report, it wrote %v", entries)
	}
}
