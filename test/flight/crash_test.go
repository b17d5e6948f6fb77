package flight

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// acknowledged remembers the name of each step whose seq was printed.
type acknowledged map[uint64]string

// feed pipes steps to a recorder until it ends. first is called once one is acknowledged.
func (a acknowledged) feed(t *testing.T, cmd *exec.Cmd, run int, started, first func()) (stderr string) {
	in, err := cmd.StdinPipe()
	testkit.Must(t, err)
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	var errors strings.Builder
	cmd.Stderr = &errors
	testkit.Must(t, cmd.Start())
	started()
	go func() {
		for i := 0; ; i++ {
			_, err := fmt.Fprintf(in, `{"name":"%d.%d","prompt":%q}`+"\n", run, i, strings.Repeat("x", i*37%3000))
			if err != nil {
				return
			}
			if i%8 == 0 {
				time.Sleep(time.Millisecond)
			}
		}
	}()
	lines := bufio.NewReader(out)
	for i := 0; ; i++ {
		line, err := lines.ReadString('\n')
		if err != nil {
			break
		}
		seq, err := strconv.ParseUint(strings.TrimSpace(line), 10, 64)
		testkit.Must(t, err)
		if a[seq] != "" {
			t.Fatalf("seq %d was given to %s, and again in run %d", seq, a[seq], run)
		}
		a[seq] = fmt.Sprintf("%d.%d", run, i)
		if i == 0 {
			first()
		}
	}
	_ = cmd.Wait() // it is meant to fail
	return errors.String()
}

func (a acknowledged) wantAllKept(t *testing.T, o harness.Operator, seen []flight.Batch) {
	o.Exits(0, "flight", "flush")
	log, err := flight.Open(filepath.Join(o.Home, "log"))
	testkit.Must(t, err)
	kept := 0
	for s, err := range log.Steps(0) {
		testkit.Must(t, err)
		if a[s.Seq] == s.Name {
			kept++
		}
	}
	audit, err := log.Audit(t.Context(), seen...)
	testkit.Must(t, err)
	if kept != len(a) || kept == 0 || len(audit.Findings) > 0 || audit.Unsealed > 0 {
		t.Errorf("%d of %d acknowledged steps are kept, and the audit gives %+v", kept, len(a), audit)
	}
	t.Logf("%d acknowledged steps, %d stored, %d batches", len(a), audit.Steps, audit.Batches)
}

func TestTwoHundredKillsLoseNoStep(t *testing.T) {
	t.Parallel()
	o, acks, random := harness.Recorder(t, stage.NewWallet("agent")), acknowledged{}, rand.New(rand.NewPCG(5, 200))
	var seen []flight.Batch
	for run := range 200 {
		cmd := o.Command("flight", "record", "--seal-after", "11")
		kill := func(within time.Duration) func() {
			delay := time.Duration(random.Int64N(int64(within)))
			return func() { time.AfterFunc(delay, func() { _ = cmd.Process.Kill() }) }
		}
		// Most die at work, and the rest while starting or mending.
		started, first := func() {}, kill(20*time.Millisecond)
		if run%4 == 0 {
			started, first = kill(60*time.Millisecond), started
		}
		stderr := acks.feed(t, cmd, run, started, first)
		if cmd.ProcessState.ExitCode() != -1 {
			t.Fatalf("run %d ended by itself: %s", run, stderr)
		}
		// Whatever a reader could have seen signed must stay the only batch of its index.
		if log, err := flight.Open(filepath.Join(o.Home, "log")); err == nil {
			batches, err := log.Batches()
			testkit.Must(t, err)
			seen = append(seen, batches[max(0, len(batches)-2):]...)
		}
	}
	acks.wantAllKept(t, o, seen)
}

// A limit on file size needs no privilege, and fails a write part-way just as a full disk does.
func TestAFullDiskLosesNoStep(t *testing.T) {
	t.Parallel()
	o, acks := harness.Recorder(t, stage.NewWallet("agent")), acknowledged{}
	for run, blocks := range []int{0, 1, 300, 300, 777} {
		cmd := o.Command("flight", "record", "--seal-after", "11")
		cmd.Path, cmd.Args = "/bin/sh", append([]string{
			"sh", "-c", fmt.Sprintf(`ulimit -f %d; exec "$@"`, blocks), "sh",
		}, cmd.Args...)
		stderr := acks.feed(t, cmd, run, func() {}, func() {})
		if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(stderr, "file too large") {
			t.Errorf("with room for %d blocks it exits %d: %s", blocks, cmd.ProcessState.ExitCode(), stderr)
		}
	}
	acks.wantAllKept(t, o, nil)
}

func TestARunningRecorderServesOthers(t *testing.T) {
	t.Parallel()
	o := harness.Recorder(t, stage.NewWallet("agent"))
	cmd := o.Command("flight", "record", "--json")
	in, err := cmd.StdinPipe()
	testkit.Must(t, err)
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	answers := bufio.NewReader(out)
	ask := func(text, want string) {
		t.Helper()
		_, err := io.WriteString(in, text)
		testkit.Must(t, err)
		answer, err := answers.ReadString('\n')
		testkit.Must(t, err)
		harness.WantText(t, answer, want)
	}
	// A line is answered at once, though half of the next has arrived.
	ask(`{"name":"a","args":1}`+"\n"+`{"na`, `{"line":1,"seq":0}`)
	ask(`nm":"b"}`+"\n", `{"line":2,"error":"a step has no field`)
	harness.WantText(t, o.Exits(2, "flight", "record"), "another recorder is writing")
	keyless := harness.Operator{T: t, Home: o.Home}
	harness.WantText(t, keyless.Exits(0, "flight", "disclose", "0", "args", "--dir", "log"), `"json": "1"`)
	ask("\n"+`{"name":"c"}`+"\n", `{"line":4,"seq":1}`)
	harness.WantText(t, keyless.Exits(0, "flight", "flush", "--dir", "log"), "sealed batch 1: step 1")
	testkit.Must(t, in.Close())
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 3 {
		t.Errorf("with a rejected line it exits %d", cmd.ProcessState.ExitCode())
	}
}

// BenchmarkFlight pipes a million steps of about 400 bytes through the binary, and audits them.
func BenchmarkFlight(b *testing.B) {
	const million = 1_000_000
	input := filepath.Join(b.TempDir(), "steps.jsonl")
	file, err := os.Create(input)
	testkit.Must(b, err)
	text := bufio.NewWriter(file)
	for i := range million {
		fmt.Fprintf(text, `{"name":"transfer","txHash":"0x%064x","chainId":84532,"prompt":"Pay invoice %[1]d if it is due.","args":{"invoice":%[1]d},"result":"sent",`+
			`"claim":{"kind":"erc20.transfer","token":"0x%040x","to":"0x%040x","amount":"250000"}}`+"\n", i+1, 7, 9)
	}
	testkit.Must(b, text.Flush())
	harness.Binary(b)
	var o harness.Operator
	b.Run("record", func(b *testing.B) {
		for b.Loop() {
			o = harness.Recorder(b, stage.NewWallet("agent"))
			o.Home = filepath.Join(filepath.Dir(input), fmt.Sprint(time.Now().UnixNano()))
			testkit.Must(b, os.Mkdir(o.Home, 0o700))
			cmd := o.Command("flight", "record")
			// A reader that is no file makes it a pipe.
			cmd.Stdin = io.NewSectionReader(file, 0, 1<<40)
			harness.Measure(b, cmd, 0)
		}
		b.ReportMetric(million*float64(b.N)/b.Elapsed().Seconds(), "steps/s")
	})
	b.Run("audit", func(b *testing.B) {
		for b.Loop() {
			out := harness.Measure(b, o.Command("flight", "audit"), 0)
			harness.WantText(b, out, "clean: 1,000,000 steps")
		}
	})
}
