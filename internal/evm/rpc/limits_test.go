package rpc_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
)

// perSecond refuses whole any request that does not fit into what is left of a second's calls.
func perSecond(limit int) testkit.Faults {
	var second int64
	var spent int
	return testkit.Faults{Call: echo, Request: func(w http.ResponseWriter, calls []testkit.Call, _ []byte) bool {
		if now := time.Now().Unix(); now != second {
			second, spent = now, 0
		}
		if spent+len(calls) > limit {
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return true
		}
		spent += len(calls)
		return false
	}}
}

func TestPacingGetsThroughALimiterThatRefusesWholeBatches(t *testing.T) {
	for _, metered := range []bool{true, false} {
		t.Run(fmt.Sprint("metered ", metered), func(t *testing.T) {
			t.Parallel()
			proxy := testkit.NewProxy(t, "")
			proxy.Set(perSecond(25))
			options := rpc.Options{Metered: &metered, LimitsDir: t.TempDir()}
			client, err := rpc.New(proxy.URL, options)
			testkit.Must(t, err)
			echoAll(t, client, 300)
			usage := client.Usage()
			t.Logf("%+v, at %.0f a second", usage, client.Rate())
			if usage.Calls != 300 || (metered && usage.Refused*5 > usage.Calls) {
				t.Errorf("it took %+v", usage)
			}
			next, err := rpc.New(proxy.URL, options)
			testkit.Must(t, err)
			if rate := next.Rate(); rate == 0 || rate > 30 {
				t.Errorf("the next run starts at %v calls a second", rate)
			}
		})
	}
}

func TestOneBadRequestLowersNoLimit(t *testing.T) {
	for name, refuses := range map[string]func(request int, calls []testkit.Call) bool{
		"a stray": func(request int, _ []testkit.Call) bool { return request == 1 },
		"one call": func(request int, calls []testkit.Call) bool {
			return request > 1 && len(calls) > 1 &&
				slices.ContainsFunc(calls, func(c testkit.Call) bool { return string(c.Params[0]) == "7" })
		},
	} {
		requests := 0
		client, _ := connect(t, testkit.Faults{
			Call: echo,
			Request: func(w http.ResponseWriter, calls []testkit.Call, _ []byte) bool {
				requests++
				if refuses(requests, calls) {
					http.Error(w, "bad request", http.StatusBadRequest)
					return true
				}
				return false
			},
		})
		echoAll(t, client, 100)
		echoAll(t, client, 100)
		if size, capped := client.BatchSize(); size != 100 || capped {
			t.Errorf("%s made the batch size %d", name, size)
		}
	}
}

func TestStraysAroundARefusalForSizeLowerNoRate(t *testing.T) {
	requests := 0
	proxy := testkit.NewProxy(t, "")
	proxy.Set(testkit.Faults{
		Call: echo,
		Request: func(w http.ResponseWriter, calls []testkit.Call, _ []byte) bool {
			requests++
			switch {
			case requests == 1 || requests == 3:
				http.Error(w, "slow down", http.StatusTooManyRequests)
			case len(calls) > 1:
				http.Error(w, "too large", http.StatusRequestEntityTooLarge)
			default:
				return false
			}
			return true
		},
	})
	client, err := rpc.New(proxy.URL, rpc.Options{Backoff: time.Millisecond, Concurrency: 1})
	testkit.Must(t, err)
	echoAll(t, client, 2)
	if rate := client.Rate(); rate != 0 {
		t.Errorf("it keeps to %v calls a second", rate)
	}
}

// logsOf answers log queries with none, unless refuse gives a reply.
func logsOf(refuse func(blocks uint64) *testkit.Reply) testkit.Faults {
	return testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		var span struct{ FromBlock, ToBlock hexutil.Uint64 }
		c.Param(0, &span)
		return cmp.Or(refuse(uint64(span.ToBlock-span.FromBlock)+1), testkit.Result("[]"))
	}}
}

func TestAnUnclearErrorNarrowsAWideQuery(t *testing.T) {
	for _, message := range []string{
		"request timed out", "limit exceeded", "the moon is full", "backend response too large",
	} {
		client, _ := connect(t, logsOf(func(blocks uint64) *testkit.Reply {
			if blocks > 5000 {
				return testkit.Refusal(-32005, message)
			}
			return nil
		}))
		if _, gaps := client.Logs(t.Context(), chains.Filter{}, chains.Span{From: 1, To: 100_000}, 200); len(gaps) > 0 {
			t.Errorf("%q leaves %d gaps, first %v", message, len(gaps), gaps[0])
		}
	}
}

func TestALaggingNodeLowersNoLimit(t *testing.T) {
	queries := 0
	client, _ := connect(t, logsOf(func(uint64) *testkit.Reply {
		queries++
		if queries < 5 {
			return testkit.Refusal(-32602, "invalid block range params")
		}
		return nil
	}))
	_, gaps := client.Logs(t.Context(), chains.Filter{}, chains.Span{From: 1, To: 5000}, 1)
	if len(gaps) > 0 || client.LogRange() != 0 {
		t.Errorf("it has gaps %v, and a range of %d", gaps, client.LogRange())
	}
}

func TestLimitsAreRememberedAndThenForgotten(t *testing.T) {
	proxy := testkit.NewProxy(t, "")
	proxy.Set(logsOf(func(blocks uint64) *testkit.Reply {
		if blocks > 500 {
			return testkit.Refusal(-32614, "eth_getLogs is limited to a 500 range")
		}
		return nil
	}))
	dir := t.TempDir()
	open := func() *rpc.Client {
		client, err := rpc.New(proxy.URL+"/secret-project-key", rpc.Options{LimitsDir: dir})
		testkit.Must(t, err)
		return client
	}
	open().Logs(t.Context(), chains.Filter{}, chains.Span{From: 1, To: 5000}, 1)
	if got := open().LogRange(); got != 500 {
		t.Errorf("the next run knows a range of %d", got)
	}

	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	text, err := os.ReadFile(files[0])
	testkit.Must(t, err)
	if strings.Contains(files[0]+string(text), "secret") {
		t.Errorf("%s holds the key: %s", files[0], text)
	}
	expired := regexp.MustCompile(`"until":"\d{4}`).ReplaceAll(text, []byte(`"until":"2020`))
	for _, text := range [][]byte{expired, text[:len(text)/2]} {
		testkit.Must(t, os.WriteFile(files[0], text, 0o600))
		if got := open().LogRange(); got != 0 {
			t.Errorf("%s gives a range of %d", text, got)
		}
	}
}
