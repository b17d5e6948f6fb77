package console

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/core/types"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// hundredThousand mines that many token transfers, and records each with its claim. One in a thousand is misreported.
func hundredThousand(b *testing.B) (record, url string) {
	w, _ := testkit.World(b, 1337)
	agent, lines := w.Wallet("agent"), []stage.Line(nil)
	w.Must(stage.Deployer, stage.Call{To: agent.Address, Value: 15_000 * stage.Milli})
	w.Must(stage.Deployer, stage.To(w.Token, "mint(address,uint256)", agent.Address, uint64(1e12)))
	for range 200 {
		var txs []*types.Transaction
		for i := range uint64(500) {
			n := len(lines)
			payment := stage.Transfer(w.Token, w.Stranger, uint64(n+1))
			payment.Gas, payment.After = 60_000, i
			txs = append(txs, w.Tx(agent, payment, 1))
			lines = append(lines, stage.Line{
				ID: fmt.Sprint("e", n), Time: w.Clock, ChainID: 1337, Agent: agent.Address,
				Action: fmt.Sprint("pay invoice ", n),
				Status: map[bool]string{false: "success", true: "failure"}[n%1000 == 7], TxHash: txs[i].Hash(),
				Claim: payment.Claim(),
			})
		}
		w.Mine(txs...)
	}
	for range 13 {
		w.Mine()
	}
	return testkit.Record(b, lines...), w.Node.URL()
}

// BenchmarkConsole opens 100,000 executions at 120x40. It also checks them, since they take a while to mine.
func BenchmarkConsole(b *testing.B) {
	record, url := hundredThousand(b)
	harness.Binary(b)
	b.Run("check", func(b *testing.B) {
		harness.Measure(b, harness.NewOperator(b).Command("check", record, "--rpc", url), 1)
	})
	b.Run("check, as if remote", func(b *testing.B) {
		o := harness.NewOperator(b)
		o = o.With("RECKON_CONFIG=" + o.File("config.toml", "[client]\nconcurrency = 4\nbatch_size = 50"))
		harness.Measure(b, o.Command("check", record, "--rpc", url), 1)
	})
	b.Run("check, GOMEMLIMIT", func(b *testing.B) {
		limited := harness.NewOperator(b).With("GOMEMLIMIT=450MiB")
		harness.Measure(b, limited.Command("check", record, "--rpc", url), 1)
	})

	operator := harness.NewOperator(b)
	for _, name := range []string{"empty store", "full store"} {
		b.Run(name, func(b *testing.B) {
			began := time.Now()
			screen := operator.Console(120, 40, record, "--rpc", url)
			until := func(text, metric string) {
				for !strings.Contains(screen.Recent(), text) {
					time.Sleep(time.Millisecond)
					if time.Since(began) > 5*time.Second {
						time.Sleep(200 * time.Millisecond)
					}
				}
				b.ReportMetric(float64(time.Since(began).Milliseconds()), metric)
			}
			until("reckon", "first-frame-ms")
			until("pay invoice", "first-rows-ms")
			until("99,900 confirmed", "all-verdicts-ms")
			time.Sleep(45 * time.Second) // for the sweep
			screen.Press("g")
			time.Sleep(time.Second)
			screen.Press("j")
			time.Sleep(time.Second)
			b.ReportMetric(float64(len(screen.Recent())), "move-B")
			screen.Press("/invoice\rnadone\r")
			screen.Await("acknowledged")
			screen.Press("uo")
			time.Sleep(3 * time.Second)
			screen.Forget()
			time.Sleep(20 * time.Second)
			b.ReportMetric(float64(len(screen.Recent())), "idle-B")
			b.ReportMetric(harness.Megabytes(screen.Cmd.Process.Pid, "VmHWM"), "peak-MB")
			b.ReportMetric(harness.Megabytes(screen.Cmd.Process.Pid, "RssFile"), "of-which-files-MB")
			b.ReportMetric(0, "ns/op")
			screen.Quit()
		})
	}
}
