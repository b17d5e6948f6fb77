package reconcile_test

import (
	"bytes"
	"maps"
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/internal/testkit/fuzzkit"
	"github.com/reckon/reckon/reconcile"
)

// A relayed payment is one that a relayer really delivered for an agent.
type relayed struct {
	agent common.Address
	ev    *reconcile.Evidence
	// signature is the r of the agent's own, which nobody else can make. A contract has none.
	signature []byte
}

const paid = 0x5ca1ab1e

// stagePayments makes one through each wrapper, with the node's answer to whatever judging asks.
func stagePayments(f *testing.F) (payments []relayed, claim *reconcile.Claim) {
	w, n, err := stage.Start(1337, noon)
	testkit.Must(f, err)
	signer, pay := w.Wallet("signer"), stage.Transfer(w.Token, payee, paid)
	account, safe := w.OwnAccount(stage.NewWallet("owner")), w.OwnSafe(stage.NewWallet("owner"))
	claim = pays(w.Token, paid)
	// signatureFromEnd is how far before the calldata's end the signature starts.
	deliver := func(agent common.Address, call stage.Call, signatureFromEnd int) {
		ev := &reconcile.Evidence{At: noon, ChainID: w.ChainID, Answers: map[string]reconcile.Answer{}}
		p := relayed{agent: agent, ev: ev}
		hash := w.Must(stage.Relayer, call)
		if signatureFromEnd > 0 {
			p.signature = call.Data[len(call.Data)-signatureFromEnd:][:32]
		}
		w.Do(rpc.GetTx(&p.ev.Tx, hash))
		w.Do(rpc.GetReceipt(&p.ev.Receipt, hash))
		for _, q := range reconcile.Needs(p.execution(claim), p.ev, reconcile.Policy{}).Queries {
			var result hexutil.Bytes
			if !q.Code && q.When == reconcile.Now {
				view := rpc.Simulate(&result, rpc.Message{To: q.To, Data: q.Data}, rpc.Latest)
				client, err := rpc.New(n.URL(), rpc.Options{})
				testkit.Must(f, err)
				client.Do(f.Context(), view)
				p.ev.Answers[q.Key()] = reconcile.Answer{Data: result, Reverted: view.Err != nil}
			}
		}
		payments = append(payments, p)
	}
	deliver(signer.Address, w.AuthorizedTransfer(w.Token, stage.TokenName, signer, payee, paid), 64)
	deliver(signer.Address, stage.Forward(w.Request(w.Forwarder, signer, pay)), 96)
	deliver(signer.Address, w.Sponsored(signer, pay), 160)
	deliver(signer.Address, w.Sponsored(signer, pay, stage.Approve(w.Token, payee, 1)), 96)
	deliver(signer.Address, w.Delegated(signer, pay), 160)
	deliver(account.Address, stage.Bundle(w.Operation(account, stage.Execute(account.Address, pay).Data, 0)), 0)
	bySafe, _ := w.SafeCall(safe, pay, stage.RevertOnFailure)
	deliver(safe.Address, bySafe, 0)
	bySafe, _ = w.SafeCall(safe, pay, stage.RevertOnFailure)
	deliver(safe.Address, stage.Aggregate(true, bySafe), 0)
	testkit.Must(f, n.Close())
	testkit.Must(f, w.Err())
	return payments, claim
}

func (p relayed) execution(claim *reconcile.Claim) *reconcile.Execution {
	return &reconcile.Execution{Status: reconcile.StatusSuccess, TxHash: p.ev.Tx.Hash, Agent: p.agent, Claim: claim}
}

// changed is the payment's evidence with other calldata and logs.
func (p relayed) changed(input []byte, logs []chains.Log, status uint64) *reconcile.Evidence {
	ev, tx, receipt := *p.ev, *p.ev.Tx, *p.ev.Receipt
	tx.Input, receipt.Logs, receipt.Status = input, logs, &status
	ev.Tx, ev.Receipt, ev.Answers = &tx, &receipt, maps.Clone(ev.Answers)
	return &ev
}

// settle refuses each further question, and requires that they end.
func settle(t testing.TB, e *reconcile.Execution, ev *reconcile.Evidence) reconcile.Result {
	for range 10 {
		open := reconcile.Needs(e, ev, reconcile.Policy{}).Queries
		if len(open) == 0 {
			return reconcile.Judge(e, ev, reconcile.Policy{})
		}
		for _, q := range open {
			ev.Answers[q.Key()] = reconcile.Answer{Refused: true}
		}
	}
	t.Fatal("judging goes on asking")
	return reconcile.Result{}
}

func isProven(r reconcile.Result) bool {
	return r.Attribution != nil && r.Attribution.Strength == reconcile.Proven
}

// FuzzRelayed changes the calldata and logs of real payments. The agent's part is proven only by its signature over
// that payment, or by a log from someone who can vouch; and the evidence means the same once it has been stored.
func FuzzRelayed(f *testing.F) {
	payments, claim := stagePayments(f)
	var codec fuzzkit.LogCodec
	for i, p := range payments {
		packed := codec.Pack(p.ev.Receipt.Logs...)
		r := settle(f, p.execution(claim), p.changed(p.ev.Tx.Input, codec.Unpack(packed), 1))
		if r.Verdict != reconcile.Confirmed || !isProven(r) {
			f.Fatalf("payment %d is %s, by %+v: %s", i, r.Verdict, r.Attribution, r.Reason)
		}
		f.Add(uint8(i), []byte(p.ev.Tx.Input), packed, uint8(1))
		f.Add(uint8(i), []byte(p.ev.Tx.Input), []byte{}, uint8(0))
	}
	f.Fuzz(func(t *testing.T, which uint8, input, packed []byte, status uint8) {
		p, logs := payments[int(which)%len(payments)], codec.Unpack(packed)
		signed := bytes.Contains(input, payee[:]) && bytes.Contains(input, claim.Amount.Bytes()) &&
			slices.ContainsFunc(payments, func(own relayed) bool {
				return own.agent == p.agent && own.signature != nil && bytes.Contains(input, own.signature)
			})
		vouched := slices.ContainsFunc(logs, func(l chains.Log) bool {
			isAuthorization := l.Address == claim.Token && l.Is(abi.Topic("AuthorizationUsed(address,bytes32)"), 3)
			return isAuthorization || l.Address == p.agent || l.Address == stage.EntryPoint
		})
		calldata := stage.Transfer(claim.Token, payee, paid).Data
		call := &reconcile.Claim{Kind: reconcile.ContractCall, To: claim.Token, Data: calldata}
		for _, claim := range []*reconcile.Claim{nil, claim, pays(common.Address{}, paid), call} {
			e, ev := p.execution(claim), p.changed(input, logs, uint64(status%3))
			var r reconcile.Result
			fuzzkit.Bounded(t, len(input)+len(packed), func() { r = settle(t, e, ev) })
			if (isProven(r) && !signed && !vouched) ||
				(r.Verdict == reconcile.Confirmed && (status%3 == 0 || r.Attribution == nil)) || r.Reason == "" {
				t.Fatalf("%s, by %+v: %s", r.Verdict, r.Attribution, r.Reason)
			}
			var stored reconcile.Evidence
			testkit.Must(t, chains.Unmarshal(encoded(t, ev), &stored))
			want, got := encoded(t, r), encoded(t, reconcile.Judge(e, &stored, reconcile.Policy{}))
			if !bytes.Equal(got, want) {
				t.Fatalf("once stored it is\n%s, and not\n%s", got, want)
			}
		}
	})
}

func encoded(t *testing.T, v any) []byte {
	text, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	testkit.Must(t, err)
	return text
}

func TestNoLogOutweighsARevertedReceipt(t *testing.T) {
	ev := mined(relayer, stranger, []byte{1, 2, 3, 4}, operation(stage.EntryPoint, agent, true))
	ev.Receipt.Status = new(uint64(0))
	r := judge(reported(reconcile.StatusSuccess, nil), ev, reconcile.Policy{})
	if r.Verdict != reconcile.FalsePositive {
		t.Errorf("it is %s: %s", r.Verdict, r.Reason)
	}
}

// A fuzzer is unlikely to line up so many offsets, each of which points at the same call.
func TestCalldataThatRepeatsItselfCostsLittle(t *testing.T) {
	repeat := func(c stage.Call, n int) stage.Call {
		once := stage.Aggregate(true, c)
		word := func(n int) []byte { return common.BigToHash(big.NewInt(int64(n))).Bytes() }
		once.Data = slices.Concat(once.Data[:36], word(n), bytes.Repeat(word(32*n), n), once.Data[100:])
		return once
	}
	input := repeat(repeat(stage.Transfer(token, payee, 1), 400), 400).Data
	fuzzkit.Bounded(t, len(input), func() {
		r := judge(reported(reconcile.StatusSuccess, nil), mined(stranger, stage.Multicall, input), reconcile.Policy{})
		if r.Verdict != reconcile.Unattributable {
			t.Errorf("it is %s", r.Verdict)
		}
	})
}
