package watch

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// sellAll undoes purchases, so that a long run drains neither a wallet nor the pool.
func (b *venue) sellAll(wallet stage.Wallet, keep uint64) common.Hash {
	return b.Must(wallet, b.market.Sell(b.goods(wallet)-keep))
}

func (b *venue) goods(wallet stage.Wallet) uint64 {
	return b.View(stage.To(b.market.Goods, "balanceOf(address)", wallet.Address)).Big().Uint64()
}

func TestAHundredKillsLoseNothing(t *testing.T) {
	t.Parallel()
	var dice sync.Mutex
	random := rand.New(rand.NewPCG(10, 100))
	roll := func(n int) int {
		dice.Lock()
		defer dice.Unlock()
		return random.IntN(n)
	}
	b := newVenue(t)
	var calm atomic.Bool
	r := newReceiver(t, func(out http.ResponseWriter, _ *http.Request) bool {
		fails := !calm.Load() && roll(2) == 0
		if fails {
			out.WriteHeader([]int{429, 500, 503}[roll(3)])
		}
		return fails
	})
	flaky := testkit.Faults{Request: func(out http.ResponseWriter, _ []testkit.Call, _ []byte) bool {
		fails := roll(12) == 0
		if fails {
			out.WriteHeader(http.StatusBadGateway)
		}
		return fails
	}}
	other, held := b.Admit(b.market, stage.NewWallet("other")), b.goods(b.agent)
	flags := []string{"--agent", b.agent.Address.Hex(), "--webhook", r.url, "--digest", "0s"}
	w := b.Watch(flags...)
	w.AwaitLog(`"msg":"watching"`)
	w.Kill()

	var victims, trades []common.Hash
	for kill := range 100 {
		b.proxy.Set(flaky)
		if kill%10 == 9 {
			b.proxy.Down()
		}
		w = b.Watch(flags...)
		killed := make(chan struct{})
		time.AfterFunc(time.Duration(roll(450))*time.Millisecond, func() { w.Kill(); close(killed) })
		switch kill % 4 {
		case 0, 1:
			victims = append(victims, b.sandwiched(b.purchase(kill%4 == 0)))
		case 2:
			trades = append(trades, b.sellAll(b.agent, held))
		case 3:
			hash := b.Must(other, b.market.Buy(stage.Dollar, 0))
			if status, _ := w.Ask("/webhook/investigate", jobFor(hash)); status == http.StatusAccepted {
				trades = append(trades, hash)
			}
		}
		b.Mine()
		<-killed
	}
	early := len(r.alerts())
	calm.Store(true)
	b.proxy.Set(testkit.Faults{})
	w = b.Watch(flags...)
	for _, hash := range slices.Concat(victims, trades) {
		harness.WantText(t, w.Report(hash), `"replayVerified":true`)
	}
	w.Idle()
	ids := map[common.Hash][]string{}
	for _, a := range r.alerts() {
		ids[a.TxHash] = slices.Compact(append(ids[a.TxHash], a.ID))
	}
	for _, hash := range victims {
		if len(ids[hash]) != 1 {
			t.Errorf("%s has the alerts %v", hash, ids[hash])
		}
	}
	t.Logf("%d sandwiches and %d other trades; %d alerts delivered, %d of them before the last kill", len(victims),
		len(trades), len(r.alerts()), early)
}

// BenchmarkWatchSoak makes five blocks a second for ten minutes, at the default poll. Each second the watched
// wallet pays once and trades once, and every other trade is sandwiched.
func BenchmarkWatchSoak(b *testing.B) {
	for b.Loop() {
		z, r := newVenue(b), newReceiver(b, nil)
		z.File("config.toml", fmt.Sprintf("[prices]\ndollar_tokens = [%q]\n", z.Token))
		w, held := z.Watch("--agent", z.agent.Address.Hex(), "--webhook", r.url, "--digest", "2s"), z.goods(z.agent)
		w.AwaitLog(`"msg":"watching"`)
		var lags []float64
		var queued float64
		sandwiches, pace, began := 0, time.NewTicker(200*time.Millisecond), time.Now()
		for block := 1; block <= 3000; block++ {
			switch <-pace.C; block % 10 {
			case 0:
				z.sandwiched(z.purchase(block%20 == 0))
				sandwiches++
			case 5:
				z.sellAll(z.agent, held)
				if block%500 == 5 {
					z.Must(z.searcher,
						stage.Transfer(z.Token, z.agent.Address, 1000*stage.Dollar)) // some of the loot comes back
				}
			case 2, 7:
				z.Must(z.agent, stage.Transfer(z.Token, z.Stranger, 1))
			default:
				z.Mine(z.Tx(stage.Rival, stage.Call{To: z.Stranger, Value: 1}, 1))
			}
			if block%3 == 0 {
				lags, queued = append(lags, float64(z.node.Height())-w.Gauge("reckon_swept_block")), max(queued,
					w.Gauge("reckon_jobs_queued"))
			}
			if block%300 == 0 {
				b.Logf("%3.0f s: resident %.0f MiB, heap goal %.1f MiB, %.0f goroutines", time.Since(began).Seconds(),
					w.Gauge("process_resident_memory_bytes")/(1<<20), w.Gauge("go_memstats_next_gc_bytes")/(1<<20),
					w.Gauge("go_goroutines"))
			}
		}
		testkit.Eventually(b, "every sandwich has its alert", func() bool { return len(r.alerts()) >= sandwiches })
		slices.Sort(lags)
		b.ReportMetric(lags[len(lags)/2], "median-lag-blocks")
		b.ReportMetric(lags[len(lags)-1], "max-lag-blocks")
		b.ReportMetric(queued, "max-queued")
		b.ReportMetric(float64(len(r.alerts())), "alerts")
		b.ReportMetric(w.Gauge("process_cpu_seconds_total"), "cpu-s")
	}
}
