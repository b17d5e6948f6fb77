package reconcile_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
)

// judge answers every query with a refusal, as an endpoint without state does.
func judge(e *reconcile.Execution, ev *reconcile.Evidence, p reconcile.Policy) reconcile.Result {
	ev.NoTx, ev.Answers = ev.Tx == nil, map[string]reconcile.Answer{}
	for open := reconcile.Needs(e, ev, p).Queries; len(open) > 0; open = reconcile.Needs(e, ev, p).Queries {
		for _, q := range open {
			ev.Answers[q.Key()] = reconcile.Answer{Refused: true}
		}
	}
	return reconcile.Judge(e, ev, p)
}

// load reads a bare value, a list of them, a reply, or a saved exchange.
func load[T any](t *testing.T, path string) (list []*T) {
	text, err := os.ReadFile(testkit.Shared(t, "data/"+path))
	testkit.Must(t, err)
	if _, reply, ok := bytes.Cut(text, []byte("\n<< ")); ok {
		text = reply
	}
	var reply struct{ Result json.RawMessage }
	if json.Unmarshal(text, &reply) == nil && reply.Result != nil {
		text = reply.Result
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		text = fmt.Appendf(nil, "[%s]", text)
	}
	testkit.Must(t, chains.Unmarshal(text, &list))
	return list
}

func TestRealSponsoredCalldata(t *testing.T) {
	type sample struct {
		ChainID  uint64        `json:"chainId"`
		Input    hexutil.Bytes `json:"input"`
		Expected struct {
			Wallet common.Address `json:"wallet"`
			Target common.Address `json:"target"`
			Inner  hexutil.Bytes  `json:"innerCalldata"`
			Nonce  int            `json:"nonce"`
		} `json:"expected"`
	}
	samples := load[sample](t, "keeperhub/sponsored-calldata-sepolia.json")
	for _, s := range samples {
		try := func(change func(*reconcile.Execution, *reconcile.Evidence)) reconcile.Result {
			e := &reconcile.Execution{Status: reconcile.StatusFailure, TxHash: hash, Agent: s.Expected.Wallet,
				Claim: &reconcile.Claim{Kind: reconcile.ContractCall, To: s.Expected.Target, Data: s.Expected.Inner,
					Amount: new(big.Int)}}
			ev := mined(relayer, station, bytes.Clone(s.Input))
			ev.ChainID = s.ChainID
			change(e, ev)
			return judge(e, ev, reconcile.Policy{Strict: true})
		}
		r := try(func(*reconcile.Execution, *reconcile.Evidence) {})
		want := reconcile.Attribution{Method: "relayed-calldata", Via: "gas-station", Strength: "proven",
			Agent: s.Expected.Wallet}
		if r.Verdict != reconcile.FalseNegative || *r.Attribution != want || r.Actual != r.Claimed ||
			!strings.Contains(r.Tried[1].Detail, fmt.Sprint("nonce ", s.Expected.Nonce)) {
			t.Errorf("got %+v", r)
		}
		for name, change := range map[string]func(*reconcile.Execution, *reconcile.Evidence){
			"another agent":    func(e *reconcile.Execution, _ *reconcile.Evidence) { e.Agent = s.Expected.Target },
			"another chain":    func(_ *reconcile.Execution, ev *reconcile.Evidence) { ev.ChainID = 1 },
			"another callee":   func(_ *reconcile.Execution, ev *reconcile.Evidence) { ev.Tx.To = &stranger },
			"altered calldata": func(_ *reconcile.Execution, ev *reconcile.Evidence) { ev.Tx.Input[300] ^= 1 },
		} {
			if r := try(change); r.Verdict != reconcile.Unattributable {
				t.Errorf("with %s: %s, %s", name, r.Verdict, r.Reason)
			}
		}
	}
	if len(samples) != 2 {
		t.Errorf("%d samples", len(samples))
	}
}

func TestRealReceipts(t *testing.T) {
	table, err := os.ReadFile(testkit.Shared(t, "data/rpc/ANSWERS.tsv"))
	testkit.Must(t, err)
	rows := strings.Split(strings.TrimRight(string(table), "\n"), "\n")[1:]
	for _, row := range rows {
		f := strings.Split(row, "\t")
		file, txHash, outcome, from, to, logs, events := f[0], common.HexToHash(f[2]), f[4], f[5], f[6], f[7], f[8]
		var r *chains.Receipt
		for _, candidate := range load[chains.Receipt](t, file) {
			if candidate.TxHash == txHash {
				r = candidate
			}
		}
		if r.From != common.HexToAddress(from) || *cmp.Or(r.To, &common.Address{}) != common.HexToAddress(to) ||
			fmt.Sprint(len(r.Logs)) != logs || (r.Status != nil && *r.Status == 1) != (outcome == "success") ||
			(r.Status == nil) != (outcome != "success") {
			t.Errorf("%s decodes as %+v", file, r)
		}

		e := &reconcile.Execution{Status: reconcile.StatusSuccess, TxHash: txHash, Agent: r.From}
		want, wantVia := reconcile.Confirmed, ""
		if r.Status == nil && len(r.Logs) == 0 {
			want = reconcile.Unverifiable
		}
		m := regexp.MustCompile(`Transfer token=(\w+) \w+->(\w+) amount=(\d+)`).FindStringSubmatch(events)
		if m != nil {
			amount, _ := new(big.Int).SetString(m[3], 10)
			e.Claim = &reconcile.Claim{Kind: reconcile.TokenTransfer, Token: common.HexToAddress(m[1]),
				To: common.HexToAddress(m[2]), Amount: amount}
		} else if m := regexp.MustCompile(`UserOp sender=(\w+)`).FindStringSubmatch(events); m != nil {
			e.Agent, wantVia = common.HexToAddress(m[1]), "erc-4337"
		} else if m := regexp.MustCompile(`^ExecutionSuccess emitter=(\w+)`).FindStringSubmatch(events); m != nil {
			e.Agent, wantVia = common.HexToAddress(m[1]), "safe"
		}
		ev := &reconcile.Evidence{Receipt: r}
		got := judge(e, ev, reconcile.Policy{})
		if got.Verdict != want || (wantVia != "" &&
			(got.Attribution.Via != wantVia || len(reconcile.Actions(e, ev, reconcile.Policy{})) != 1)) {
			t.Errorf("%s is %s (%+v), want %s: %s", file, got.Verdict, got.Attribution, want, got.Reason)
		}
	}
	if len(rows) != 20 {
		t.Errorf("%d rows", len(rows))
	}
}

func TestRealTransactionsOfEveryType(t *testing.T) {
	for _, name := range []string{"op-deposit.tx", "eip7702.tx", "safe-legacy.txs"} {
		for _, tx := range load[chains.Tx](t, "rpc/real/"+name+".json") {
			if tx.Hash == (common.Hash{}) || tx.From == (common.Address{}) || tx.To == nil || tx.Value == nil {
				t.Errorf("%s decodes as %+v", name, tx)
			}
		}
	}
	block := load[chains.Block[chains.Tx]](t, "rpc/real/op-stack-rise.block.json")[0]
	deposit := block.Transactions[0]
	if block.Number == 0 || deposit.From != common.HexToAddress("0xdeaddeaddeaddeaddeaddeaddeaddeaddead0001") {
		t.Errorf("block %d starts with %+v", block.Number, deposit)
	}
	r := load[chains.Receipt](t, "rpc/real/op-l1fee.receipt.json")[0]
	execution := new(big.Int).Mul(new(big.Int).SetUint64(r.GasUsed), r.GasPrice)
	if r.L1Fee.Sign() <= 0 || r.Fee().Cmp(execution.Add(execution, r.L1Fee)) != 0 {
		t.Errorf("the fee is %s, with an L1 fee of %s", r.Fee(), r.L1Fee)
	}
}
