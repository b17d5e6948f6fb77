package rpc_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
)

// echo answers each call with its first parameter.
func echo(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
	return testkit.Result(string(c.Params[0]))
}

func connect(t *testing.T, faults testkit.Faults) (*rpc.Client, *testkit.Proxy) {
	proxy := testkit.NewProxy(t, "")
	proxy.Set(faults)
	client, err := rpc.New(proxy.URL+"/v3/secret-project-key?token=hunter2-token",
		rpc.Options{Backoff: time.Microsecond})
	testkit.Must(t, err)
	return client, proxy
}

// echoAll makes n calls, and checks that each got its own answer.
func echoAll(t *testing.T, client *rpc.Client, n int) {
	t.Helper()
	results, calls := make([]uint64, n), make([]*rpc.Call, n)
	for i := range calls {
		calls[i] = rpc.NewCall(&results[i], "echo", i)
	}
	client.Do(t.Context(), calls...)
	for i, call := range calls {
		if call.Err != nil || results[i] != uint64(i) {
			t.Fatalf("call %d got %d, %v", i, results[i], call.Err)
		}
	}
}

func one(t *testing.T, client *rpc.Client) *rpc.Error {
	call := rpc.NewCall(new(uint64), "echo", 1)
	client.Do(t.Context(), call)
	return call.Err
}

func TestLearnsBatchCaps(t *testing.T) {
	for name, c := range map[string]struct {
		status, limit, learned int
		refusal                string
	}{
		"Base": {
			200, 10, 10, `{"jsonrpc":"2.0","id":null,"error":{"code":-32014,"message":"maximum 10 calls in 1 batch"}}`,
		},
		"Erigon": {
			200, 40, 40, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"batch limit 40 exceeded"}}`,
		},
		"geth":       {200, 30, 25, `[{"jsonrpc":"2.0","id":1,"error":{"code":-32600,"message":"batch too large"}}]`},
		"OP":         {413, 10, 6, `<html>Payload Too Large</html>`},
		"no batches": {400, 1, 1, `invalid request`},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := connect(t, testkit.Faults{
				Call: echo,
				Request: func(w http.ResponseWriter, calls []testkit.Call, _ []byte) bool {
					if len(calls) > c.limit {
						http.Error(w, c.refusal, c.status)
					}
					return len(calls) > c.limit
				},
			})
			echoAll(t, client, 300)
			if size, capped := client.BatchSize(); size != c.learned || !capped {
				t.Errorf("learned %d (%t), want %d", size, capped, c.learned)
			}
		})
	}
}

func TestPassingFaultsAreRetried(t *testing.T) {
	for name, spoil := range map[string]func(http.ResponseWriter, []byte){
		"429": func(w http.ResponseWriter, _ []byte) {
			http.Error(w, `{"error":{"code":-32005,"message":"slow down"}}`, http.StatusTooManyRequests)
		},
		"HTML error": func(w http.ResponseWriter, _ []byte) {
			http.Error(w, "<html>oops</html>", http.StatusServiceUnavailable)
		},
		"HTML, 200": func(w http.ResponseWriter, _ []byte) { fmt.Fprint(w, "<html>Just a moment…</html>") },
		"cut reply": func(w http.ResponseWriter, body []byte) { fmt.Fprintf(w, "%s", body[:len(body)/2]) },
		"cut line":  func(http.ResponseWriter, []byte) { panic(http.ErrAbortHandler) },
		"calls left out": func(w http.ResponseWriter, _ []byte) {
			fmt.Fprint(w, `[{"id":"1","result":0},{"id":999,"result":5},{"id":3}]`)
		},
		"limit in the body": func(w http.ResponseWriter, _ []byte) {
			fmt.Fprint(w, `{"id":null,"error":{"code":-32016,"message":"over rate limit"}}`)
		},
		"indexing": func(w http.ResponseWriter, _ []byte) {
			fmt.Fprint(w, `[{"id":1,"result":0},{"id":2,"error":{"code":-32000,"message":"transaction indexing is in progress"}}]`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			spoiled := 0
			client, _ := connect(t, testkit.Faults{
				Call: echo,
				Request: func(w http.ResponseWriter, _ []testkit.Call, body []byte) bool {
					spoiled++
					if spoiled == 1 {
						spoil(w, body)
					}
					return spoiled == 1
				},
			})
			echoAll(t, client, 5)
			if _, capped := client.BatchSize(); capped || spoiled != 2 {
				t.Errorf("%d requests; a batch cap was inferred: %t", spoiled, capped)
			}
		})
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	var asked []time.Time
	after := "1"
	client, _ := connect(t, testkit.Faults{
		Call: echo,
		Request: func(w http.ResponseWriter, _ []testkit.Call, _ []byte) bool {
			asked = append(asked, time.Now())
			if len(asked) == 2 {
				after = "3600"
				return false
			}
			w.Header().Set("Retry-After", after)
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		},
	})
	if err := one(t, client); err != nil || asked[1].Sub(asked[0]) < time.Second {
		t.Errorf("asked again after %s: %v", asked[1].Sub(asked[0]), err)
	}
	// An hour is not waited for, and the endpoint is left alone meanwhile.
	err := one(t, client)
	client.Revive()
	if one(t, client) == nil || err == nil || !strings.Contains(err.Message, "429") || len(asked) != 3 {
		t.Errorf("%d requests, ending in %v", len(asked), err)
	}
}

func TestADeadEndpointIsWaitedForOnce(t *testing.T) {
	client, proxy := connect(t, testkit.Faults{})
	proxy.Down()
	if err := one(t, client); err == nil || err.Message != "HTTP 502 Bad Gateway" || err.Lasting() {
		t.Fatalf("got %v", err)
	}
	proxy.Set(testkit.Faults{Call: echo})
	proxy.Counts()
	if one(t, client) == nil || len(proxy.Counts()) > 0 {
		t.Error("an endpoint that was given up on was asked again")
	}
	client.Revive()
	echoAll(t, client, 1)
}

func TestASpentQuotaIsAnOutage(t *testing.T) {
	client, proxy := connect(t, testkit.Faults{Call: func(testkit.Call, *testkit.Reply) *testkit.Reply {
		return testkit.Refusal(-32005, "daily quota exceeded")
	}})
	first := one(t, client)
	proxy.Counts()
	if first == nil || one(t, client) == nil || len(proxy.Counts()) > 0 {
		t.Errorf("after %v it was asked again", first)
	}
}

func TestTimeoutAndConcurrencyBound(t *testing.T) {
	var arrived atomic.Int32
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived.Add(1)
		<-release
	}))
	defer server.Close()
	defer close(release)
	client, err := rpc.New(server.URL, rpc.Options{Timeout: 100 * time.Millisecond, BatchSize: 1, Concurrency: 2})
	testkit.Must(t, err)
	calls := make([]*rpc.Call, 200)
	for i := range calls {
		calls[i] = rpc.GetChainID(new(uint64))
	}
	client.Do(t.Context(), calls...)
	for _, call := range calls {
		if call.Err == nil || call.Err.Message != "no answer in time" {
			t.Fatalf("got %v", call.Err)
		}
	}
	// Patience is two time-outs, with two requests in each, and one more pair may just get in.
	if n := arrived.Load(); n > 6 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestErrorsAreClassedByMessage(t *testing.T) {
	for _, c := range []struct {
		code    int
		message string
		want    rpc.Kind
	}{
		{3, "execution reverted: rate limit", rpc.Reverted},
		{-32000, "execution reverted", rpc.Reverted},
		{4444, "pruned history unavailable", rpc.Pruned},
		{-32000, "missing trie node abc (path )", rpc.Pruned},
		{-32000, "state 0xabc is not available", rpc.Pruned},
		{-32602, "Archive requests require a personal token", rpc.Pruned},
		{-32005, "query returned more than 10000 results", rpc.TooWide},
		{-32614, "eth_getLogs is limited to a 10,000 range", rpc.TooWide},
		{-32000, "logs matched by query exceeds limit of 10000", rpc.TooWide},
		{-32005, "limit exceeded", rpc.Transient},
		{-32007, "100/second request limit reached", rpc.Transient},
		{-32602, "block range extends beyond current head block", rpc.Transient},
		{-32000, "header not found", rpc.Transient},
		{-32601, "nope", rpc.Unsupported},
		{-32000, "the moon is full", rpc.Unclear},
	} {
		client, _ := connect(t, testkit.Faults{
			Call: func(testkit.Call, *testkit.Reply) *testkit.Reply { return testkit.Refusal(c.code, c.message) },
		})
		if err := one(t, client); err == nil || err.Kind != c.want {
			t.Errorf("%q is %+v, want kind %d", c.message, err, c.want)
		}
	}
}

func TestSecretsStayOutOfErrors(t *testing.T) {
	client, _ := connect(t, testkit.Faults{Call: func(testkit.Call, *testkit.Reply) *testkit.Reply {
		return testkit.Refusal(-32000, "key secret-project-key with hunter2-token has expired")
	}})
	if err := one(t, client); err.Message != "key *** with *** has expired" ||
		!strings.HasPrefix(client.Name(), "127.0.0.1:") || strings.Contains(client.Name(), "/") {
		t.Errorf("%s says %q", client.Name(), err.Message)
	}
	if _, err := rpc.New("http://[bad/secret-project-key", rpc.Options{}); err == nil ||
		strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestAReplyAboutSomethingElseIsRefused(t *testing.T) {
	client, _ := connect(t, testkit.Faults{Call: func(testkit.Call, *testkit.Reply) *testkit.Reply {
		return testkit.Result(fmt.Sprintf(`{"transactionHash":%q,"status":"0x1"}`, common.Hash{2}))
	}})
	var receipt *chains.Receipt
	call := rpc.GetReceipt(&receipt, common.Hash{1})
	client.Do(t.Context(), call)
	if receipt != nil || call.Err == nil {
		t.Errorf("got %+v, %v", receipt, call.Err)
	}
}

func TestLogsKeepWithinRangeLimits(t *testing.T) {
	for message, mostCalls := range map[string]int{
		"exceed maximum block range: 500":                                      11,
		"Log response size exceeded. This block range should work: [%#x, %#x]": 20,
		"block range too large":                                                24,
	} {
		client, proxy := connect(t, testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
			var span struct{ FromBlock, ToBlock hexutil.Uint64 }
			c.Param(0, &span)
			if span.ToBlock-span.FromBlock >= 500 {
				from := uint64(span.FromBlock)
				if strings.Contains(message, "%") {
					return testkit.Refusal(-32602, fmt.Sprintf(message, from, from+499))
				}
				return testkit.Refusal(-32602, message)
			}
			logs := []map[string]any{}
			for n := span.FromBlock; n <= span.ToBlock; n++ {
				logs = append(logs, map[string]any{"blockNumber": n})
			}
			text, _ := json.Marshal(logs)
			return testkit.Result(string(text))
		}})
		found, gaps := client.Logs(t.Context(), chains.Filter{}, chains.Span{From: 1, To: 5000}, 100)
		for i, m := range found {
			if m.BlockNumber != uint64(i+1) {
				t.Fatalf("%s: log %d is from block %d", message, i, m.BlockNumber)
			}
		}
		if calls := proxy.Counts()["eth_getLogs"]; len(found) != 5000 || len(gaps) > 0 || calls > mostCalls {
			t.Errorf("%s: %d logs in %d calls, with gaps %v", message, len(found), calls, gaps)
		}
		found, gaps = client.Logs(t.Context(), chains.Filter{}, chains.Span{From: 1, To: 5000}, 2)
		if len(gaps) != 1 || gaps[0].Span != (chains.Span{From: uint64(len(found) + 1), To: 5000}) {
			t.Errorf("%s: on a budget, %d logs and gaps %v", message, len(found), gaps)
		}
	}
}

func TestFee(t *testing.T) {
	for fields, want := range map[string]string{
		`"effectiveGasPrice":"0x0a"`:                                                                               "1000",
		`"effectiveGasPrice":10,"blobGasUsed":"0x2","blobGasPrice":"0x3"`:                                          "1006",
		`"effectiveGasPrice":"0xa","l1Fee":"0x7","l1FeeScalar":"0.684"`:                                            "1007",
		`"effectiveGasPrice":"0xa","operatorFeeScalar":"2000000","operatorFeeConstant":"0x5"`:                      "1205",
		`"effectiveGasPrice":"0xa","operatorFeeScalar":"0x2","operatorFeeConstant":"0x5","daFootprintGasScalar":0`: "21005",
		`"effectiveGasPrice":null`:                                                                                 "<nil>",
	} {
		var r chains.Receipt
		testkit.Must(t, chains.Unmarshal([]byte(`{"gasUsed":"0x64",`+fields+`}`), &r))
		if got := r.Fee().String(); got != want {
			t.Errorf("%s costs %s, want %s", fields, got, want)
		}
	}
}

func TestParseTx(t *testing.T) {
	hash := common.Hash{0xab}
	for text, want := range map[string]string{
		" " + hash.Hex() + "\n": "true 0", hash.Hex()[2:]: "true 0",
		"https://sepolia.basescan.org/tx/" + hash.Hex() + "#eventlog": "true 84532",
		"https://explorer.test/tx/eth/" + hash.Hex() + "?tab=logs":    "true 0",
		"https://etherscan.io/block/" + hash.Hex():                    "false 0", hash.Hex() + "0": "false 0",
	} {
		if got, id, ok := chains.ParseTx(text); fmt.Sprint(ok, id) != want || (got == hash) != ok {
			t.Errorf("ParseTx(%q) = %s, %d, %t", text, got, id, ok)
		}
	}
}

func TestParseID(t *testing.T) {
	for text, want := range map[string]uint64{
		"Base-Sepolia": 84532, "ethereum": 1, "0x2105": 8453, "4217": 4217, "0": 0, "-1": 0, "moon": 0,
	} {
		if id, err := chains.ParseID(text); id != want || (err == nil) != (want != 0) {
			t.Errorf("ParseID(%q) = %d, %v", text, id, err)
		}
	}
}
