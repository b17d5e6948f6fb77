package keeperhub

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/keeperhub/reply"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/internal/testkit/fuzzkit"
	"github.com/reckon/reckon/reconcile/record"
)

var spelled = strings.NewReplacer("'", `"`, "$A", common.Hash{0xaa}.Hex(), "$B", common.Hash{0xbb}.Hex(),
	"$W", wallet.Hex(), "$K", testkit.KeeperHubKey).Replace

// canned answers requests inside the process.
type canned func(route string) (status int, body string)

func (c canned) RoundTrip(r *http.Request) (*http.Response, error) {
	status, body := c(path.Base(r.URL.Path))
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func (c canned) client(t *testing.T) *Client {
	client, err := NewClient("http://localhost", testkit.KeeperHubKey)
	testkit.Must(t, err)
	client.http.Transport, client.now, client.sleep = c, func() time.Time {
		return start
	}, func(context.Context, time.Duration) bool { return true }
	return client
}

// wantNoKey looks for a part of it too, unless the service itself may have sent only that.
func wantNoKey(t *testing.T, sent, said string) {
	part := testkit.KeeperHubKey[:8]
	if !strings.Contains(sent, `\`) && !strings.Contains(strings.ReplaceAll(sent, testkit.KeeperHubKey, ""), part) &&
		strings.Contains(said, part) {
		t.Errorf("the key is in %s", said)
	}
}

// FuzzImport requires that whatever the routes say, the record opens whole, has no hash that
// they did not name, and lacks the key.
func FuzzImport(f *testing.F) {
	for _, seed := range [][4]string{
		{
			`{'id':'d','source':'direct','status':'running','directType':'transfer','network':'8453','startedAt':'2026-12-01T08:00:00Z'}`,
			`{'executionId':'d','status':'failed','error':'$K is over its cap','transactionHash':'$A','transactionLink':'https://basescan.org/tx/$A',` +
				`'receipts':[{'hash':'$B','chainId':8453,'receiptStatus':'reverted'}],'result':{'result':1}}`,
		},
		{
			`{'id':'r','source':'workflow','status':'success','workflowId':'w','gasUsedWei':'5','transactionHashes':[{'hash':'$A','nodeId':'a','network':'base'}]}`,
			`{'status':'success','nodeStatuses':[{'nodeId':'a','status':'success'}],'errorContext':null}`,
			`{'execution':{'id':'r','executionTrace':['t','a']},'logs':[{'nodeId':'a','nodeType':'web3/transfer-funds','status':'success','output':{'transactionHash':'$B'}}]}`,
			`{'nodes':[{'id':'t','type':'trigger'},{'id':'b','type':'action','data':{'config':{'actionType':'aave-v3/supply','network':1}}}],'edges':[{'source':'t','target':'b'}]}`,
		},
		{`{'id':'d'}`, `{'status':'an unheard-of word: $K'}`},
	} {
		f.Add(spelled(`{'total':1,'nextCursor':null,'runs':[`+seed[0]+`]}`), spelled(seed[1]),
			spelled(seed[2]), spelled(seed[3]))
	}
	f.Fuzz(func(t *testing.T, list, status, logs, workflow string) {
		client := canned(func(route string) (int, string) {
			if body, ok := map[string]string{"runs": list, "status": status, "logs": logs}[route]; ok {
				return http.StatusOK, body
			}
			return http.StatusOK, workflow
		}).client(t)
		sent := list + status + logs + workflow
		var out bytes.Buffer
		fuzzkit.Bounded(t, len(sent), func() {
			tally, err := (&Import{Client: client, Agent: wallet}).Run(t.Context(), NewLedger(&out))
			wantNoKey(t, sent, fmt.Sprint(err, tally.Notes, out.String()))
		})
		if out.Len() == 0 {
			return
		}
		name := filepath.Join(t.TempDir(), "runs.jsonl")
		testkit.Must(t, os.WriteFile(name, out.Bytes(), 0o600))
		ledger, err := OpenLedger(name)
		testkit.Must(t, err)
		testkit.Must(t, ledger.Close())
		r, err := record.Open(name, record.Options{})
		testkit.Must(t, err)
		defer r.Close()
		testkit.Must(t, r.ReadAll())
		if len(r.Rejected) > 0 {
			t.Errorf("%+v is rejected in %s", r.Rejected, &out)
		}
		for _, e := range r.Executions {
			if e.HasHash() && !strings.ContainsAny(sent, `\%`) &&
				!strings.Contains(strings.ToLower(sent), hex.EncodeToString(e.TxHash[:])) {
				t.Errorf("no reply names %s", e.TxHash)
			}
		}
	})
}

// FuzzTransfer requires that only a clear yes passes a simulation, and that only a clear no counts as money not sent.
func FuzzTransfer(f *testing.F) {
	for above200, seed := range map[uint16]string{
		0:   `{'success':true,'status':'simulated','wouldRevert':false,'to':'$W','value':'5'}`,
		1:   `{'executionId':'an id that runs on and on $K'}`,
		2:   `{'executionId':'d','status':'completed','transactionHash':'$A'}`,
		201: `{'error':'unauthorized','detail':'no such key: Bearer $K'}`,
		209: `{'code':'idempotency_conflict','originalExecutionId':'d'}`,
		302: `<html>Bad Gateway</html>`,
	} {
		f.Add(above200, spelled(seed))
	}
	f.Fuzz(func(t *testing.T, above200 uint16, body string) {
		status, requests := 200+int(above200%400), 0
		client := canned(func(string) (int, string) {
			requests++
			return status, body
		}).client(t)
		transfer := Transfer{ChainID: 1, To: wallet, Amount: big.NewInt(5), Decimals: 18}
		run, err := client.Send(t.Context(), transfer, "intent")
		if requests != 1 || (run == nil) == (err == nil) || (errors.Is(err, ErrRefused) && status/100 != 4) {
			t.Errorf("%d requests give %+v and %v", requests, run, err)
		}
		simulated := client.Simulate(t.Context(), common.Address{}, transfer)
		if simulated == nil &&
			(status/100 != 2 || !strings.Contains(body, "true") || !strings.Contains(body, "false")) {
			t.Error("the simulation passes")
		}
		wantNoKey(t, body, fmt.Sprint(err, simulated))
	})
}

func TestRepliesInsideRepliesCostLittle(t *testing.T) {
	for depth, want := range map[int]int{3: 1, 3000: 0} {
		text := spelled(strings.Repeat(`{'response':`, depth) +
			`{'executionId':'d','status':'completed','transactionHash':'$A'}` + strings.Repeat("}", depth))
		fuzzkit.Bounded(t, len(text), func() {
			if executions, _, err := reply.Saved([]byte(text)); len(executions) != want || (err == nil) != (want == 1) {
				t.Errorf("at depth %d there are %d executions (%v)", depth, len(executions), err)
			}
		})
	}
}
