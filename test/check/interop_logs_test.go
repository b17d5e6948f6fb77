//go:build interop

package check

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// A loggingBot pays on a chain. It keeps a native record, and logs the same through each library.
type loggingBot struct {
	t      *testing.T
	world  *stage.World
	wallet stage.Wallet
	dir    string
	record io.Writer
	// peers are the inputs of the loggers in other languages.
	peers []io.Writer
	slogs []*slog.Logger
}

var botLogs = []string{"pino.log", "winston.log", "winston-text.log", "python.log", "slog.log", "slog-text.log"}

type logFields map[string]any

func startLoggingBot(t *testing.T) *loggingBot {
	w := harness.StartAnvil(t, time.Now().Add(-time.Hour))
	b := &loggingBot{t: t, world: w, wallet: w.Wallet("agent"), dir: t.TempDir()}
	b.record = b.create("record.jsonl")
	b.slogs = []*slog.Logger{
		slog.New(slog.NewJSONHandler(b.create("slog.log"), nil)),
		slog.New(slog.NewTextHandler(b.create("slog-text.log"), nil)),
	}
	for program, script := range map[string]string{"node": "logger.mjs", "python3": "logger.py"} {
		cmd := exec.Command(program, harness.Path("interop", script), b.dir)
		cmd.Env = append(os.Environ(), "FORCE_COLOR=1", "TZ=UTC")
		cmd.Stderr = os.Stderr
		in, err := cmd.StdinPipe()
		testkit.Must(t, err)
		testkit.Must(t, cmd.Start())
		t.Cleanup(func() {
			testkit.Must(t, in.Close())
			testkit.Must(t, cmd.Wait())
		})
		b.peers = append(b.peers, in)
	}
	return b
}

func (b *loggingBot) create(name string) io.Writer {
	file, err := os.Create(filepath.Join(b.dir, name))
	testkit.Must(b.t, err)
	b.t.Cleanup(func() { testkit.Must(b.t, file.Close()) })
	return file
}

func (b *loggingBot) log(level slog.Level, message, problem string, fields logFields) {
	event := logFields{"level": strings.ToLower(level.String()), "message": message, "error": problem, "fields": fields}
	for _, peer := range b.peers {
		testkit.Must(b.t, json.NewEncoder(peer).Encode(event))
	}
	var pairs []any
	for name, value := range fields {
		pairs = append(pairs, name, value)
	}
	if problem != "" {
		pairs = append(pairs, "err", problem)
	}
	for _, logger := range b.slogs {
		logger.Log(b.t.Context(), level, message, pairs...)
	}
}

// report logs a step of a payment, which the record has as a status. A heartbeat follows.
func (b *loggingBot) report(id, status string, hash common.Hash, level slog.Level, message, problem string) {
	line := stage.Line{ID: id, ChainID: harness.AnvilChain, Agent: b.wallet.Address, Status: status, TxHash: hash}
	_, err := b.record.Write(line.Bytes())
	testkit.Must(b.t, err)
	fields := logFields{"id": id, "txHash": hash.Hex()}
	if hash == (common.Hash{}) {
		fields["txHash"] = nil
	}
	b.log(level, message, problem, fields)
	b.log(slog.LevelInfo, "heartbeat", "", logFields{"status": "ok", "blockHash": harness.MadeUp(id + message).Hex()})
}

func (b *loggingBot) pay(id string, amount uint64) common.Hash {
	hash := b.world.Send(b.wallet, stage.Transfer(b.world.Token, b.world.Stranger, amount))
	b.report(id, "pending", hash, slog.LevelInfo, "payment sent", "")
	return hash
}

// await logs a marker, and waits until every library has written it.
func (b *loggingBot) await(marker string) {
	b.log(slog.LevelInfo, marker, "", logFields{})
	for _, name := range botLogs {
		testkit.Eventually(b.t, name+" has "+marker, func() bool {
			text, _ := os.ReadFile(filepath.Join(b.dir, name)) // it may not exist yet
			return strings.Contains(string(text), marker)
		})
	}
}

func (b *loggingBot) run() {
	const info, warn, tooMuch = slog.LevelInfo, slog.LevelWarn, 2 * stage.Holdings
	b.report("plain", "success", b.pay("plain", 1), info, "payment confirmed", "")

	slow := b.pay("slow", 2)
	b.report("slow", "failure", slow, warn, "timed out waiting for receipt", "")
	b.report("slow", "success", slow, info, "payment confirmed", "")

	b.report("abandoned", "failure", b.pay("abandoned", 3), slog.LevelError, "giving up on receipt",
		"deadline exceeded")
	b.log(slog.LevelError, "price feed failed", "HTTP 503", logFields{"status": 503})

	b.report("twice", "failure", b.pay("twice", 4), warn, "payment timed out, retrying", "")
	b.report("twice", "success", b.pay("twice", 4), info, "payment confirmed", "")

	b.report("refused", "failure", b.pay("refused", tooMuch), warn, "payment was not successful", "")
	b.report("unread", "success", b.pay("unread", tooMuch), info, "payment confirmed", "")
	b.report("skipped", "success", common.Hash{}, info, "payment confirmed", "")
	b.pay("open", 5)
}

func TestInteropLogsGiveTheVerdictsOfTheNativeRecord(t *testing.T) {
	t.Parallel()
	b := startLoggingBot(t)
	url := b.world.Node.URL()
	key := fmt.Sprintf("0x%x", crypto.FromECDSA(b.wallet.Key()))
	b.log(slog.LevelInfo, "bot started", "", logFields{"wallet": b.wallet.Address.Hex(), "chainId": harness.AnvilChain})
	b.log(slog.LevelInfo, "signer loaded", "", logFields{"privateKey": key})
	b.await("ready")

	type console interface {
		Await(...string)
		Quit() string
	}
	var consoles []console
	for _, name := range botLogs {
		term := harness.NewOperator(t).Console(160, 48, filepath.Join(b.dir, name), "--rpc", url, "--sweep=false")
		term.Await(name)
		consoles = append(consoles, term)
	}
	b.run()
	b.await("stopping")

	native := harness.NewOperator(t).Check(filepath.Join(b.dir, "record.jsonl"), url)
	native.Want(t, "slow", "confirmed", "abandoned", "false-negative", "unread", "false-positive", "skipped", "phantom")
	harness.WantText(t, verdictsOf(native), "duplicate")
	for i, name := range botLogs {
		logged := harness.NewOperator(t).Check(filepath.Join(b.dir, name), url)
		if verdictsOf(logged) != verdictsOf(native) || len(logged.Rejected) > 0 {
			t.Errorf("%s gives %v\n%s\nwant\n%s", name, logged.Rejected, verdictsOf(logged), verdictsOf(native))
		}
		if logged.ByID(t, "plain").Attribution == nil {
			t.Errorf("%s does not give its wallet", name)
		}
		counts := native.Summary.Verdicts
		consoles[i].Await(
			fmt.Sprintf("● %d confirmed  ▲ %d divergent  ○ 0 undetermined", counts["confirmed"],
				native.Summary.Divergent),
			fmt.Sprintf("%d false-negative · 1 false-positive · 1 phantom · 1 duplicate", counts["false-negative"]))
		if strings.Contains(consoles[i].Quit(), key[2:12]) {
			t.Errorf("%s shows the key", name)
		}
	}
}
