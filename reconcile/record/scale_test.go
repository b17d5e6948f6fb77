package record

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
)

// chatter is what a bot logs between its transactions.
var chatter = [][3]string{
	{"heartbeat", "queue", "0"},
	{"price feed ok", "status", "200"},
	{"checking positions", "wallet", names.Replace("$X")},
	{"no opportunity found", "spreadBps", "3"},
	{"polled node", "chainId", "8453"},
	{"swap skipped: not profitable", "spreadBps", "3"},
	{"health check", "status", "ok"},
	{"quote for swap", "amountOut", "1021270000"},
	{"sleeping", "seconds", "2"},
	{"new head", "blockHash", "0x" + strings.Repeat("b1", 32)},
}

func writeLongLog(b *testing.B, syntax string) string {
	path := filepath.Join(b.TempDir(), "bot.log")
	file, err := os.Create(path)
	testkit.Must(b, err)
	w := bufio.NewWriter(file)
	for i := range 1_000_000 {
		event := chatter[i%len(chatter)]
		if step := i % 1000; step == 500 || step == 505 {
			hash := fmt.Sprintf("0x%x", sha256.Sum256(fmt.Append(nil, i/1000)))
			event = [3]string{map[int]string{500: "payment sent", 505: "payment confirmed"}[step], "txHash", hash}
		}
		fmt.Fprintf(w, syntax+"\n", "info", event[0], event[1], event[2], 30, "INFO")
	}
	testkit.Must(b, w.Flush())
	testkit.Must(b, file.Close())
	return path
}

// BenchmarkMillionLineLog has a thousand transactions. Its target is 5 s and 100 MB.
func BenchmarkMillionLineLog(b *testing.B) {
	for _, name := range []string{"pino", "structlog", "logfmt", "Python"} {
		b.Run(name, func(b *testing.B) {
			path := writeLongLog(b, syntaxes[name])
			for b.Loop() {
				f, err := Open(path, Options{})
				testkit.Must(b, err)
				testkit.Must(b, f.ReadAll())
				testkit.Must(b, f.Close())
				if len(f.Executions) != 1000 || len(f.Rejected) > 0 {
					b.Fatalf("%d executions, %d rejected", len(f.Executions), len(f.Rejected))
				}
			}
			// Sys is the most that the runtime has ever taken from the system.
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
		})
	}
}
