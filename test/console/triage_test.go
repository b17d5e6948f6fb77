package console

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
	"github.com/reckon/reckon/test/harness"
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
		o, args := harness.NewOperator(t), append([]string{phantoms(t, 23)}, flags...)
		one, other := o.With("USER=day").Console(120, 40, args...), o.With("USER=night").Console(120, 40, args...)
		one.Await("23 open")
		other.Await("23 open")
		other.Press("g")
		one.Press("gamine\r")
		other.Await("22 open", "acknowledged by day")
		one.Await("acknowledged p0")
		one.Forget()
		other.Press("u")
		one.Await("23 open")

		// Both write at once, on one execution too, beside a crowd of scripts.
		var scripts sync.WaitGroup
		for i := 3; i < 23; i++ {
			scripts.Go(func() { o.Exits(0, append([]string{"ack", fmt.Sprint("p", i)}, args...)...) })
		}
		one.Press("gafirst\rjaone\r")
		other.Press("gasecond\rjjaother\r")
		scripts.Wait()
		one.Await(" 0 open")
		other.Await(" 0 open")
		one.Quit()
		other.Quit()
		harness.WantText(t, o.Exits(0, append([]string{"check"}, args...)...), ": first", ": second", ": one",
			": other", "23 acknowledged")
	}
}

func TestADroppedConnectionLosesNoSavedNote(t *testing.T) {
	t.Parallel()
	o, record := harness.NewOperator(t), phantoms(t, 1)
	screen := o.Console(80, 24, record)
	screen.Await("1 open")
	screen.Press("alast words\r?")
	screen.Await("Help")
	testkit.Must(t, screen.Pty.Close())
	testkit.Must(t, screen.Cmd.Process.Signal(syscall.SIGHUP))
	_ = screen.Cmd.Wait() // however it ended
	harness.WantText(t, o.Exits(0, "check", record), "last words")
}

func TestSuspendAndResume(t *testing.T) {
	t.Parallel()
	o, record := harness.NewOperator(t), phantoms(t, 2)
	screen := o.Shell()
	screen.Press(`"$RECKON" ` + record + "\r")
	screen.Await("2 open")
	screen.Press("\x1a")
	screen.Await(leaveAltScreen, "ready> ")
	screen.Press("fg\r")
	screen.Await("2 open")
	screen.Press("q")
	screen.Await(leaveAltScreen, "ready> ")

	// With no shell behind it, as under ssh -t, it would never be resumed.
	screen = o.Console(80, 24, record)
	screen.Await("2 open")
	screen.Press("\x1a")
	screen.Await("no shell behind this console")
	screen.Quit()
}

func TestTheTerminalIsRestoredAfterAnyExit(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL} {
		o := harness.NewOperator(t)
		cmd := o.Command(phantoms(t, 1))
		// The session must outlive the console, as a login does.
		cmd.Path, cmd.Args = "/bin/sh", append([]string{
			"sh", "-c", `sh -c 'echo $$ > pid; exec "$@"' sh "$@"; exec cat`, "sh",
		}, cmd.Args...)
		screen := o.Attach(80, 24, cmd)
		screen.Await("1 open")
		raw, err := term.GetState(int(screen.Pty.Fd()))
		testkit.Must(t, err)
		screen.Forget()
		kill := exec.Command("/bin/sh", "-c", fmt.Sprintf("kill -%d $(cat pid)", signal))
		kill.Dir = o.Home
		testkit.Must(t, kill.Run())
		screen.Await(leaveAltScreen, "\x1b[?25h", "\x1b[?2004l")
		testkit.Eventually(t, "the terminal is cooked again after "+signal.String(), func() bool {
			now, err := term.GetState(int(screen.Pty.Fd()))
			return err == nil && *now != *raw
		})
		if signal == syscall.SIGQUIT {
			testkit.Eventually(t, "the crash is reported where it can be read", func() bool {
				_, after, _ := strings.Cut(screen.Recent(), leaveAltScreen)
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
		stage.Line{ID: text, Action: text, Error: text, Intent: text, Status: "failure", TxHash: w.Must(stage.Deployer,
			payment), Claim: payment.Claim()},
		stage.Line{ID: "refused", Status: "success", TxHash: harness.MadeUp("x")}, stage.Line{Status: text})
	proxy.Set(testkit.Faults{Call: func(call testkit.Call, _ *testkit.Reply) *testkit.Reply {
		if strings.Contains(fmt.Sprintf("%s", call.Params), harness.MadeUp("x").Hex()) {
			return testkit.Refusal(-32000, text)
		}
		return nil
	}})
	o := harness.NewOperator(t).With("RECKON_RPC=" + proxy.URL)
	screen := o.Console(80, 24, record)
	screen.Await("▲ false-negative", "○ unchecked")
	for _, step := range [][2]string{
		{"g\r", "Reported"}, {"a\x1b[200~" + attack + "\x1b[201~\r", "acknowledged"}, {"w", "wrote a report"},
		{"s", "Rejected lines"},
	} {
		screen.Press(step[0])
		screen.Await(step[1])
	}
	outputs := []string{screen.Quit()}
	for _, args := range [][]string{
		{"check", "--all"}, {"check", "--json"}, {"report", "--filter", "divergent"}, {"ack", "--all"}, {"doctor"},
		{"export", "--format", "csv"}, {"export", "--format", "md"},
	} {
		stdout, stderr, _ := o.Run(append(args, record)...)
		outputs = append(outputs, stdout+stderr)
	}
	for i, output := range outputs {
		for _, part := range []string{"\x1b]0;", "\a", "\x1b[9;9H", "\u009b", "\u202e", "\x1bP"} {
			if strings.Contains(output, part) || output == "" {
				t.Errorf("output %d has %q, or is empty", i, part)
			}
		}
	}
	if entries, _ := os.ReadDir(o.Home); len(entries) != 2 {
		t.Errorf("beside the state folder and one report, it wrote %v", entries)
	}
}
