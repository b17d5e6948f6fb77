package rpc_test

import (
	"bytes"
	"encoding/hex"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/internal/testkit/fuzzkit"
)

const urlKey = "k3y-of-the-pr0ject"

var (
	asked = common.Hash{0xaa}
	wire  = strings.NewReplacer("'", `"`, "$H", asked.Hex(), "$A", common.Address{0xbb}.Hex(), "$K", urlKey)
)

const (
	wireLog     = `{'address':'$A','topics':['$H'],'data':'0x01','transactionHash':'$H','blockNumber':'0x9','removed':false}`
	wireTx      = `{'hash':'$H','from':'$A','to':null,'nonce':'0x01','gas':21000,'value':'0xde0b6b3a7640000','input':'0x','blockHash':'$H','type':'0x7e'}`
	wireReceipt = `{'transactionHash':'$H','blockHash':'$H','blockNumber':'0x9','status':'0x1','gasUsed':'0x5208','effectiveGasPrice':'7','l1Fee':'0x2','logs':[` + wireLog + `]}`
	wireBlock   = `{'number':'0x9','hash':'$H','timestamp':'0x6b0e9a58','transactions':[` + wireTx + `]}`
)

// FuzzValues requires that a result which decodes has amounts that the EVM could hold, and
// can be stored and read again.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{wireLog, wireTx, wireReceipt, wireBlock, `{'value':'0x1` + strings.Repeat("0", 64) +
		`'}`, `{'timestamp':'0x19b0e9a5800'}`} {
		f.Add([]byte(wire.Replace(seed)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		fuzzkit.Bounded(t, len(text), func() {
			tx := stored[chains.Tx](t, text)
			receipt := stored[chains.Receipt](t, text)
			block := stored[chains.Block[chains.Tx]](t, text)
			stored[chains.Match](t, text)
			for _, n := range []*big.Int{tx.Value, receipt.GasPrice, receipt.BlobGasPrice, receipt.L1Fee} {
				if n != nil && (n.Sign() < 0 || n.BitLen() > 256) {
					t.Errorf("%s is taken for an amount", n)
				}
			}
			if fee := receipt.Fee(); fee != nil && fee.Sign() < 0 {
				t.Errorf("the fee is %s", fee)
			}
			if _, err := block.Time().MarshalJSON(); err != nil {
				t.Errorf("the block's time cannot be stored: %v", err)
			}
		})
	})
}

// stored is zero for a text that does not decode.
func stored[T any](t *testing.T, text []byte) (again T) {
	var v T
	if chains.Unmarshal(text, &v) != nil {
		return again
	}
	first, err := json.Marshal(v)
	testkit.Must(t, err)
	testkit.Must(t, chains.Unmarshal(first, &again))
	if second, err := json.Marshal(again); err != nil || !bytes.Equal(first, second) {
		t.Errorf("%s is read again as %s (%v)", first, second, err)
	}
	return again
}

// FuzzReplies has an endpoint give one reply to everything. The client must stop asking, take nothing that it did not
// ask for, and keep the URL's key out of its errors.
func FuzzReplies(f *testing.F) {
	for _, seed := range []string{
		`[{'id':1,'result':` + wireReceipt + `},{'id':'2','result':` + wireTx +
			`},{'id':3,'result':` + wireBlock + `}]`,
		`{'jsonrpc':'2.0','id':1,'result':[` + wireLog + `]}`, `{'id':1,'result':null}`, `<html>Just a moment</html>`,
		`{'id':null,'error':{'code':-32014,'message':'maximum 2 calls in 1 batch'}}`,
		`{'id':1,'error':{'code':-32602,'message':'query returned more than 10000 results. Try with this block range [0x1, 0x8].'}}`,
		`{'id':1,'error':{'code':3,'message':'execution reverted','data':'0x08c379a0'}}`,
		`{'id':1,'error':'no project $K'}`,
		`{'id':1,'result':{'transactionHash':'` + strings.Repeat("x", 65) + `$K'}}`,
	} {
		f.Add(uint16(0), wire.Replace(seed))
	}
	f.Add(uint16(229), wire.Replace(`{'error':{'code':-32005,'message':'quota of $K is spent'}}`))
	type reply struct {
		status   int
		body     string
		requests atomic.Int64
	}
	var current atomic.Pointer[reply]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		r := current.Load()
		r.requests.Add(1)
		w.WriteHeader(r.status)
		_, _ = w.Write([]byte(r.body)) // some statuses take no body
	}))
	f.Cleanup(server.Close)
	f.Fuzz(func(t *testing.T, above200 uint16, body string) {
		given := &reply{status: 200 + int(above200%400), body: body}
		current.Store(given)
		defer server.CloseClientConnections()
		client, err := rpc.New(server.URL+"/v3/"+urlKey, rpc.Options{Backoff: time.Nanosecond})
		testkit.Must(t, err)
		var (
			receipt *chains.Receipt
			tx      *chains.Tx
			block   *chains.Block[chains.Tx]
		)
		calls := []*rpc.Call{rpc.GetReceipt(&receipt, asked), rpc.GetTx(&tx, asked), rpc.GetBlock(&block, rpc.At(9))}
		client.Do(t.Context(), calls...)
		if (receipt != nil && receipt.TxHash != asked) || (tx != nil && tx.Hash != asked) ||
			(block != nil && block.Number != 9) {
			t.Errorf("it took %+v, %+v and %+v", receipt, tx, block)
		}
		failures := []*rpc.Error{calls[0].Err, calls[1].Err, calls[2].Err}
		// A call with no result and no error says that the chain has no such thing.
		if (given.status != 200 || !strings.Contains(body, "null")) && calls[0].Err == nil && receipt == nil {
			t.Error("the receipt is taken to be absent")
		}

		client.Revive()
		span := chains.Span{From: 1, To: 16}
		_, gaps := client.Logs(t.Context(), chains.Filter{}, span, 4)
		for _, gap := range gaps {
			failures = append(failures, gap.Err)
			if gap.Err == nil || gap.From < span.From || gap.To > span.To || gap.From > gap.To {
				t.Errorf("the gap is %+v", gap)
			}
		}
		// A part of the key is as bad, unless the endpoint itself sent only that.
		part := urlKey[:8]
		cutByEndpoint := strings.Contains(strings.ReplaceAll(body, urlKey, ""), part) || strings.Contains(body, `\`)
		for _, err := range failures {
			if err != nil && (err.Message == "" || utf8.RuneCountInString(err.Message) > 300 ||
				strings.Contains(err.Message, urlKey) || (strings.Contains(err.Message, part) && !cutByEndpoint)) {
				t.Errorf("the error is %q", err.Message)
			}
		}
		if n := given.requests.Load(); n > 200 {
			t.Errorf("it asked %d times", n)
		}
	})
}

// FuzzParseTx requires that no hash is invented, and that a hash's link leads back to it.
func FuzzParseTx(f *testing.F) {
	for _, seed := range []string{
		"$H", " https://basescan.org/tx/$H#logs", "eth.blockscout.com/tx/$H/",
		"https://x.example/transactions/base/$H?a=b",
	} {
		f.Add(wire.Replace(seed))
	}
	f.Fuzz(func(t *testing.T, text string) {
		hash, id, ok := chains.ParseTx(text)
		if ok && !strings.Contains(text, "%") && !strings.Contains(strings.ToLower(text), hex.EncodeToString(hash[:])) {
			t.Errorf("%s is not in the text", hash)
		}
		if again, onChain, _ := chains.ParseTx(chains.TxLink(id, hash)); id != 0 && (again != hash || onChain != id) {
			t.Errorf("the link to %s on %d leads to %s on %d", hash, id, again, onChain)
		}
	})
}
