package reconcile_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// The rows that a chain can stage are in ../test. These are the ones that need a
// clock, a fork that no local node has, or a contract that lies.

var (
	hash         = common.Hash{1}
	agent        = common.Address{0xa1}
	relayer      = common.Address{0xb2}
	payee        = common.Address{0xc3}
	stranger     = common.Address{0xd4}
	token        = common.Address{0xe5}
	station      = stage.Station
	usdc         = common.HexToAddress("0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48")
	nativeLogger = common.HexToAddress("0xfffffffffffffffffffffffffffffffffffffffe")
	noon         = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)
)

func mined(from, to common.Address, input []byte, logs ...chains.Log) *reconcile.Evidence {
	return &reconcile.Evidence{
		At: noon, ChainID: 1, BlockTime: noon,
		Tx:      &chains.Tx{Hash: hash, From: from, To: &to, Input: input, Value: new(big.Int), Gas: 1},
		Receipt: &chains.Receipt{TxHash: hash, BlockNumber: 9, From: from, To: &to, Status: new(uint64(1)), Logs: logs},
	}
}

func event(emitter common.Address, topic common.Hash, from, to common.Address, amount int64) chains.Log {
	return chains.Log{Address: emitter, Topics: []common.Hash{topic, abi.AddressTopic(from), abi.AddressTopic(to)},
		Data: common.BigToHash(big.NewInt(amount)).Bytes()}
}

func transfer(asset, from, to common.Address, amount int64) chains.Log {
	return event(asset, abi.TransferTopic, from, to, amount)
}

func operation(emitter, sender common.Address, succeeded bool) chains.Log {
	return chains.Log{
		Address: emitter,
		Topics: []common.Hash{abi.Topic("UserOperationEvent(bytes32,address,address,uint256,bool,uint256,uint256)"),
			{7}, abi.AddressTopic(sender), {}},
		Data: abi.NewTypes("(uint256,bool,uint256,uint256)").Encode(0, succeeded, 0, 0),
	}
}

func pays(asset common.Address, amount int64) *reconcile.Claim {
	kind := reconcile.TokenTransfer
	if asset == (common.Address{}) {
		kind = reconcile.NativeTransfer
	}
	return &reconcile.Claim{Kind: kind, Token: asset, To: payee, Amount: big.NewInt(amount)}
}

func reported(status reconcile.Status, claim *reconcile.Claim) *reconcile.Execution {
	return &reconcile.Execution{Status: status, TxHash: hash, Agent: agent, Claim: claim}
}

func TestEachColumnOfTheTable(t *testing.T) {
	reverted := mined(agent, token, nil)
	reverted.Receipt.Status = new(uint64(0))
	unknown := func(change func(*reconcile.Evidence)) *reconcile.Evidence {
		ev := &reconcile.Evidence{At: noon}
		change(ev)
		return ev
	}
	plain := unknown(func(*reconcile.Evidence) {})
	for name, c := range map[string]struct {
		age    time.Duration
		noHash bool
		ev     *reconcile.Evidence
		want   string // for success, failure and pending
	}{
		"no hash, in grace": {time.Minute, true, plain, "phantom unverifiable pending"},
		"no hash":           {time.Hour, true, plain, "phantom unverifiable unverifiable"},
		"outage": {time.Hour, false, unknown(func(ev *reconcile.Evidence) { ev.Outage = "down" }),
			"unchecked unchecked unchecked"},
		"unknown, last moment": {10*time.Minute - time.Second, false, plain, "pending pending pending"},
		"unknown, grace over":  {10 * time.Minute, false, plain, "phantom unverifiable unverifiable"},
		"unknown, no time":     {0, false, plain, "phantom unverifiable unverifiable"},
		"blind": {time.Hour, false, unknown(func(ev *reconcile.Evidence) { ev.Blind = "pruned" }),
			"unverifiable unverifiable unverifiable"},
		"mempool, long after": {time.Hour, false, unknown(func(ev *reconcile.Evidence) { ev.Tx = &chains.Tx{} }),
			"pending pending pending"},
		"mined, with no receipt": {time.Hour, false,
			unknown(func(ev *reconcile.Evidence) { ev.Tx = &chains.Tx{BlockHash: hash} }),
			"unverifiable unverifiable unverifiable"},
		"cancelled": {time.Hour, false, unknown(func(ev *reconcile.Evidence) { ev.Successor = &reconcile.Successor{} }),
			"phantom confirmed confirmed"},
		"replaced by a new entry": {time.Hour, false,
			unknown(func(ev *reconcile.Evidence) { ev.Successor = &reconcile.Successor{Retry: true} }),
			"confirmed confirmed confirmed"},
		"succeeded": {time.Hour, false, mined(agent, token, nil), "confirmed false-negative confirmed"},
		"reverted":  {time.Hour, false, reverted, "false-positive confirmed confirmed"},
	} {
		var got []string
		for _, status := range []reconcile.Status{reconcile.StatusSuccess, reconcile.StatusFailure,
			reconcile.StatusPending} {
			e := reported(status, nil)
			if c.age > 0 {
				e.Time = noon.Add(-c.age)
			}
			if c.noHash {
				e.TxHash = common.Hash{}
			}
			got = append(got, string(judge(e, c.ev, reconcile.Policy{Grace: reconcile.DefaultGrace}).Verdict))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %v, want %s", name, got, c.want)
		}
	}
}

func TestWhatIsAndIsNotAttribution(t *testing.T) {
	relay := abi.NewFunc("relay(address,address,bytes)")
	opaque := []byte{1, 2, 3, 4}
	for name, c := range map[string]struct {
		ev    *reconcile.Evidence
		claim *reconcile.Claim
		want  string
	}{
		"being paid": {mined(stranger, usdc, abi.Transfer.Encode(agent, 5), transfer(usdc, stranger, agent, 5)), nil,
			""},
		"being approved": {mined(stranger, usdc, abi.Approve.Encode(agent, 5),
			event(usdc, abi.ApprovalTopic, stranger, agent, 5)), nil, ""},
		"a zero-value transfer": {mined(stranger, stranger, opaque, transfer(usdc, agent, payee, 0)), nil, ""},
		"a look-alike token": {mined(stranger, stranger, opaque, transfer(token, agent, payee, 5)), pays(usdc, 5),
			""},
		"a stranger's event":    {mined(stranger, stranger, opaque, operation(stranger, agent, true)), nil, ""},
		"a call to the agent":   {mined(stranger, agent, opaque), nil, ""},
		"being a wrapper's aim": {mined(stranger, stranger, relay.Encode(payee, agent, opaque)), nil, ""},
		"another wallet's pull": {mined(relayer, stranger, opaque, transfer(usdc, agent, payee, 5),
			operation(stage.EntryPoint, payee, true)), pays(usdc, 5), ""},
		"a forged station order": {mined(stranger, stranger,
			stage.To(station, "execute(address,address,uint256,bytes)", agent, token, 0,
				make([]byte, 90)).Data), nil, ""},

		"an acting place": {mined(relayer, stranger, relay.Encode(agent, token, opaque)), nil,
			"relayed-calldata unknown-wrapper indicated"},
		"the claimed token leaving": {mined(relayer, stranger, opaque, transfer(token, agent, payee, 5)),
			pays(token, 5), "relayed-logs unknown-wrapper indicated"},
		"a well-known token leaving": {mined(relayer, stranger, opaque, transfer(usdc, agent, payee, 5)), nil,
			"relayed-logs unknown-wrapper indicated"},
		"an EntryPoint, further down": {mined(relayer, stranger, opaque, operation(stage.EntryPoint, agent, true)), nil,
			"relayed-logs erc-4337 proven"},
	} {
		for _, strict := range []bool{false, true} {
			r := judge(reported(reconcile.StatusSuccess, c.claim), c.ev, reconcile.Policy{Strict: strict})
			got, want := "", c.want
			if a := r.Attribution; a != nil {
				got = a.Method + " " + a.Via + " " + a.Strength
			}
			if strict && strings.HasSuffix(want, "indicated") {
				want = ""
			}
			if got != want || (r.Verdict == reconcile.Unattributable) != (want == "") ||
				(want != "" && r.Verdict != reconcile.Confirmed) {
				t.Errorf("%s (strict %t): %s by %q, want %q", name, strict, r.Verdict, got, want)
			}
		}
	}
	trusting := reconcile.Policy{Trust: reconcile.Trust{EntryPoints: []common.Address{stranger}}}
	r := judge(reported(reconcile.StatusSuccess, nil),
		mined(relayer, stranger, opaque, operation(stranger, agent, false)), trusting)
	if r.Verdict != reconcile.FalsePositive {
		t.Errorf("a trusted EntryPoint's failure is %s", r.Verdict)
	}
}

func TestClaims(t *testing.T) {
	var ether common.Address
	opaque, send := []byte{1, 2, 3, 4}, abi.Transfer.Encode(payee, 100)
	nft := transfer(token, agent, payee, 0)
	nft.Topics, nft.Data = append(nft.Topics, common.BigToHash(big.NewInt(100))), nil
	hiding := func(calls ...stage.Call) []byte { return stage.Aggregate(true, calls...).Data }
	for name, c := range map[string]struct {
		ev           *reconcile.Evidence
		claim        *reconcile.Claim
		want         reconcile.Verdict
		wantInReason string
	}{
		"EIP-7708 shows an inner transfer": {mined(agent, stranger, opaque, transfer(nativeLogger, stranger, payee, 5)),
			pays(ether, 5), reconcile.Confirmed, ""},
		"EIP-7708 shows another amount": {mined(agent, stranger, opaque, transfer(nativeLogger, stranger, payee, 4e17)),
			pays(ether, 5), reconcile.Contradicted, "sent 0.4 ETH"},
		"EIP-7708's emitter is no token": {mined(agent, stranger, opaque, transfer(nativeLogger, agent, payee, 5)),
			pays(nativeLogger, 5), reconcile.Contradicted, "ETH"},
		"tokens where ether is claimed": {mined(agent, usdc, send, transfer(usdc, agent, payee, 100)), pays(ether, 100),
			reconcile.Contradicted, "sent 0.0001 USDC"},
		"a token that takes a fee": {mined(agent, token, send, transfer(token, agent, payee, 95),
			transfer(token, agent, stranger, 5)), pays(token, 100), reconcile.Contradicted, "sent 95 base units"},
		"an NFT is no amount": {mined(agent, token, opaque, nft), pays(token, 100), reconcile.Contradicted,
			"moved nothing"},
		"a router pays on the agent's behalf": {mined(agent, stranger, opaque, transfer(token, stranger, payee, 100)),
			pays(token, 100), reconcile.Confirmed, ""},
		"an imitated recipient": {mined(agent, usdc, opaque, transfer(usdc, agent, common.Address{0xc3, 9: 1}, 100)),
			pays(usdc, 100), reconcile.Contradicted,
			"0xc300000000000000000100000000000000000000"},
		"Multicall3 may hide a failure": {mined(agent, stage.Multicall, hiding(stage.Call{To: stranger, Data: opaque})),
			nil, reconcile.Unverifiable, "carries on when a call fails"},
		"Multicall3 may hide lost ether": {mined(agent, stage.Multicall, hiding(stage.Call{To: payee, Value: 5})),
			pays(ether, 5), reconcile.Unverifiable, "carries on when a call fails"},
		"half a Multicall3": {mined(agent, stage.Multicall,
			hiding(stage.Transfer(token, payee, 1), stage.Transfer(token, payee, 2)),
			transfer(token, stage.Multicall, payee, 2)),
			nil, reconcile.FalsePositive, "1 of its 2 calls failed"},
	} {
		r := judge(reported(reconcile.StatusSuccess, c.claim), c.ev, reconcile.Policy{})
		if r.Verdict != c.want || !strings.Contains(r.Reason, c.wantInReason) {
			t.Errorf("%s: %s, %q; want %s, %q", name, r.Verdict, r.Reason, c.want, c.wantInReason)
		}
	}
}

func TestCallsToNoCodeMoveNothing(t *testing.T) {
	e, p := reported(reconcile.StatusSuccess, pays(common.Address{}, 5)), reconcile.Policy{}
	for code, want := range map[string]reconcile.Verdict{"": reconcile.Contradicted, "\xef": reconcile.Confirmed} {
		ev := mined(agent, agent, stage.Execute(agent, stage.Call{To: payee, Value: 5}).Data)
		if r := reconcile.Judge(e, ev, p); r.Verdict != reconcile.Unchecked {
			t.Errorf("before the code is known: %s", r.Verdict)
		}
		ev.Answers = map[string]reconcile.Answer{reconcile.Needs(e, ev, p).Queries[0].Key(): {Data: []byte(code)}}
		if r := reconcile.Judge(e, ev, p); r.Verdict != want {
			t.Errorf("with code %x: %s, want %s", code, r.Verdict, want)
		}
	}
}

func TestLink(t *testing.T) {
	type line struct {
		status     reconcile.Status
		id, intent string
		minute     int
		amount     int64
	}
	const success, failure = reconcile.StatusSuccess, reconcile.StatusFailure
	for name, c := range map[string]struct {
		lines []line
		want  string
	}{
		"equal payments get a hint": {[]line{{success, "a", "", 0, 5}, {success, "b", "", 1, 5}},
			"confirmed similar, confirmed similar, []"},
		"unless far apart": {[]line{{success, "a", "", 0, 5}, {success, "b", "", 11, 5}}, "confirmed, confirmed, []"},
		"a retry with the same claim": {[]line{{failure, "a", "", 0, 5}, {success, "b", "", 1, 5}},
			"false-negative paid-twice, confirmed paid-twice, [5]"},
		"tomorrow's payment is none": {[]line{{failure, "a", "", 0, 5}, {success, "b", "", 1440, 5}},
			"false-negative, confirmed, []"},
		"nor is another intent's": {[]line{{failure, "a", "x", 0, 5}, {success, "b", "y", 1, 5}},
			"false-negative, confirmed, []"},
		"one intent, thrice": {[]line{{failure, "a", "x", 0, 5}, {failure, "b", "x", 1, 5},
			{success, "c", "x", 999, 5}},
			"false-negative paid-twice paid-twice, false-negative paid-twice, duplicate paid-twice, [10]"},
		"one id, twice": {[]line{{success, "a", "", 0, 5}, {success, "a", "", 99, 5}},
			"confirmed paid-twice, duplicate paid-twice, [5]"},
		"one id, with different steps": {[]line{{success, "a", "", 0, 5}, {success, "a", "", 1, 6}},
			"confirmed, confirmed, []"},
	} {
		var cases []reconcile.Case
		for i, l := range c.lines {
			e := reported(l.status, pays(usdc, l.amount))
			ev := mined(agent, usdc, abi.Transfer.Encode(payee, l.amount), transfer(usdc, agent, payee, l.amount))
			e.ID, e.Intent, e.Attempt, e.Superseded = l.id, l.intent, int32(i), i == 0
			ev.Receipt.TxHash, ev.BlockTime = common.Hash{byte(i + 1)}, noon.Add(time.Duration(l.minute)*time.Minute)
			cases = append(cases, reconcile.Case{Execution: e, Result: new(judge(e, ev, reconcile.Policy{}))})
		}
		alone := cases[len(cases)-1].Result
		totals, got := []string{}, ""
		for _, o := range reconcile.Link(cases) {
			totals = append(totals, o.Amount)
		}
		for _, c := range cases {
			got += string(c.Result.Verdict)
			for _, related := range c.Result.Related {
				got += " " + related.Kind
			}
			got += ", "
		}
		got += fmt.Sprint(totals)
		if got != c.want || len(alone.Related) > 0 {
			t.Errorf("%s: %s, want %s; its input has %v", name, got, c.want, alone.Related)
		}
	}
}

func TestARetryIsNotPassedWhileItsOriginalIsUnchecked(t *testing.T) {
	first, retry := reported(reconcile.StatusFailure, nil), reported(reconcile.StatusSuccess, nil)
	first.TxHash, first.Intent, retry.Intent = common.Hash{2}, "invoice", "invoice"
	cases := []reconcile.Case{
		{Execution: first, Result: new(judge(first, &reconcile.Evidence{Outage: "down"}, reconcile.Policy{}))},
		{Execution: retry, Result: new(judge(retry, mined(agent, token, nil), reconcile.Policy{}))},
	}
	reconcile.Link(cases)
	if cases[1].Result.Verdict != reconcile.Unchecked {
		t.Errorf("the retry is %s", cases[1].Result.Verdict)
	}
}

func TestAClaimlessLineMakesWayForAClaim(t *testing.T) {
	one, two := stage.Transfer(usdc, payee, 1), stage.Transfer(usdc, payee, 2)
	ev := mined(agent, stage.Multicall, stage.Aggregate(false, one, two).Data,
		transfer(usdc, stage.Multicall, payee, 1), transfer(usdc, stage.Multicall, payee, 2))
	var cases []reconcile.Case
	for i, claim := range []*reconcile.Claim{nil, pays(usdc, 1), pays(usdc, 2)} {
		e := reported(reconcile.StatusSuccess, claim)
		e.ID = fmt.Sprint(i)
		cases = append(cases, reconcile.Case{Execution: e, Result: new(judge(e, ev, reconcile.Policy{}))})
	}
	reconcile.Link(cases)
	s := reconcile.Summarize(cases)
	if cases[2].Result.Verdict != reconcile.Duplicate || s.Verdicts[reconcile.Confirmed] != 2 {
		t.Errorf("three lines on two transfers: %v", s.Verdicts)
	}
}

// FuzzCalldata checks that a stranger's calldata, whatever it is, never proves the agent's part.
func FuzzCalldata(f *testing.F) {
	targets := []common.Address{station, stage.Multicall, stage.EntryPoint, agent, token}
	order := stage.To(station, "execute(address,address,uint256,bytes)", agent, token, 0, make([]byte, 90))
	safe := stage.AsModule(agent, stage.MultiSend(token, order))
	request := stage.To(token, "execute((address,address,uint256,uint256,uint48,bytes,bytes))",
		[]any{agent, token, 0, 0, 0, []byte{}, make([]byte, 65)})
	for i := range targets {
		for _, call := range []stage.Call{order, safe, request, stage.Aggregate(true, order, safe, request),
			stage.Execute(agent, safe)} {
			f.Add(uint8(i), call.Data, true)
		}
	}
	f.Fuzz(func(t *testing.T, target uint8, input []byte, succeeded bool) {
		ev := mined(stranger, targets[int(target)%len(targets)], input)
		if !succeeded {
			ev.Receipt.Status = new(uint64(0))
		}
		for _, claim := range []*reconcile.Claim{nil, pays(token, 1), pays(common.Address{}, 1),
			{Kind: reconcile.ContractCall, To: token}} {
			r := judge(reported(reconcile.StatusSuccess, claim), ev, reconcile.Policy{})
			if r.Attribution != nil && r.Attribution.Strength == reconcile.Proven {
				t.Errorf("proven: %+v", r)
			}
			e := reported(reconcile.StatusFailure, claim)
			e.Agent = stranger
			if judge(e, ev, reconcile.Policy{}).Attribution == nil {
				t.Error("the sender was not attributed")
			}
		}
	})
}
