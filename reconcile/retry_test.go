package reconcile_test

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// An attempt is a line of a record, with all that the chain knows of it.
type attempt struct {
	e  *reconcile.Execution
	ev *reconcile.Evidence
}

func succeeded(ev *reconcile.Evidence) attempt {
	return attempt{reported(reconcile.StatusSuccess, nil), ev}
}
func failed(ev *reconcile.Evidence) attempt {
	return attempt{reported(reconcile.StatusFailure, nil), ev}
}

func (a attempt) with(change func(attempt)) attempt {
	change(a)
	return a
}

func sendsToken(from common.Address, amount int64) *reconcile.Evidence {
	return mined(from, usdc, abi.Transfer.Encode(payee, amount), transfer(usdc, from, payee, amount))
}

func sendsEther(amount int64) *reconcile.Evidence {
	ev := mined(agent, payee, nil)
	ev.Tx.Value = big.NewInt(amount)
	return ev
}

// paysInvoice moves the same tokens whichever invoice it is for.
func paysInvoice(number int64) *reconcile.Evidence {
	return mined(agent, stranger, abi.NewFunc("pay(uint256)").Encode(number), transfer(usdc, agent, payee, 5))
}

// sendsBySafe has other outer calldata for each signature.
func sendsBySafe(signature byte, amount int64) *reconcile.Evidence {
	return bySafe(signature, usdc, 0, abi.Transfer.Encode(payee, amount), transfer(usdc, agent, payee, amount))
}

func etherBySafe() *reconcile.Evidence { return bySafe(1, payee, 1, nil) }

func bySafe(signature byte, to common.Address, value int64, data []byte, logs ...chains.Log) *reconcile.Evidence {
	var nobody common.Address
	input := abi.NewFunc("execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)").
		Encode(to, value, data, 0, 0, 0, 0, nobody, nobody, []byte{signature})
	success := event(agent, abi.Topic("ExecutionSuccess(bytes32,uint256)"), common.Address{signature}, nobody, 0)
	success.Topics = success.Topics[:2]
	return mined(relayer, agent, input, append(logs, success)...)
}

// link judges attempts as a caller should, giving a transaction only where it is asked for. It returns each
// verdict with its relations, the totals paid twice, and the cases whose calldata was asked for.
func link(t *testing.T, p reconcile.Policy, attempts ...attempt) (outcome string, asked []int) {
	t.Helper()
	cases := make([]reconcile.Case, len(attempts))
	for i, a := range attempts {
		a.e.ID = fmt.Sprint("e", i)
		a.e.TxHash = common.Hash{byte(i + 1)}
		a.ev.Receipt.TxHash = a.e.TxHash
		receiptOnly := *a.ev
		receiptOnly.Tx = nil
		r := reconcile.Judge(a.e, &receiptOnly, p)
		if reconcile.Needs(a.e, &receiptOnly, p).Tx {
			r = judge(a.e, a.ev, p)
		}
		cases[i] = reconcile.Case{Execution: a.e, Result: &r}
	}
	asked = reconcile.NeedCalldata(cases)
	for _, i := range asked {
		cases[i].Result = new(judge(attempts[i].e, attempts[i].ev, p))
	}
	if again := reconcile.NeedCalldata(cases); len(again) > 0 {
		t.Errorf("the calldata of %v is asked for again", again)
	}
	overpaid := reconcile.Link(cases)
	var parts []string
	for _, c := range cases {
		part := string(c.Result.Verdict)
		for _, related := range c.Result.Related {
			part += " " + related.Kind
		}
		parts = append(parts, part)
	}
	for _, o := range overpaid {
		parts = append(parts, o.Text)
	}
	return strings.Join(parts, ", "), asked
}

func TestARetryWithNoClaim(t *testing.T) {
	const (
		twice     = "false-negative paid-twice, confirmed paid-twice, "
		twiceUSDC = twice + "5 USDC"
		unrelated = "false-negative, confirmed"
		repeated  = "confirmed repeated, confirmed repeats"
		apart     = "confirmed, confirmed"
		five      = 5_000_000
	)
	pay := func() *reconcile.Evidence { return sendsToken(agent, five) }
	later := func(a attempt) { a.ev.BlockTime = noon.Add(61 * time.Minute) }
	otherChain := func(a attempt) { a.ev.ChainID = 10 }
	claimed := func(a attempt) { a.e.Claim = pays(usdc, five) }
	reverted := func(a attempt) { a.ev.Receipt.Status = new(uint64(0)) }
	intent := func(text string) func(attempt) { return func(a attempt) { a.e.Intent = text } }
	invoice := func(text string) func(attempt) { return func(a attempt) { a.e.Reference = text } }
	forA := func(ev *reconcile.Evidence) attempt { return succeeded(ev).with(invoice("A1")) }
	approve := func() *reconcile.Evidence { return mined(agent, usdc, abi.Approve.Encode(payee, five)) }
	byStranger := func(a attempt) { a.e.Agent = stranger }
	poke := func() *reconcile.Evidence { return mined(agent, stranger, []byte{1, 2, 3, 4}) }
	batch := func() *reconcile.Evidence {
		input := stage.Aggregate(false, stage.Transfer(usdc, payee, five)).Data
		return mined(agent, stage.Multicall, input, transfer(usdc, stage.Multicall, payee, five))
	}

	for _, c := range []struct {
		name     string
		attempts []attempt
		want     string
		asked    []int
	}{
		{"tokens", []attempt{failed(pay()), succeeded(pay())}, twiceUSDC, nil},
		{"ether", []attempt{failed(sendsEther(1e18)), succeeded(sendsEther(1e18))}, twice + "1 ETH", []int{1}},
		{"a contract", []attempt{failed(paysInvoice(1)), succeeded(paysInvoice(1))}, twice + "0.000005 USDC", []int{1}},
		{"a Safe", []attempt{failed(sendsBySafe(1, five)), succeeded(sendsBySafe(2, five))}, twiceUSDC, nil},
		{"a Safe, then directly", []attempt{failed(sendsBySafe(1, five)), succeeded(pay())}, twiceUSDC, nil},
		{"a batch", []attempt{failed(batch()), succeeded(batch())}, twiceUSDC, nil},
		{"a claim on the first", []attempt{failed(pay()).with(claimed), succeeded(pay())}, twiceUSDC, nil},
		{"a claim on the second", []attempt{failed(pay()), succeeded(pay()).with(claimed)}, twiceUSDC, nil},
		{"no payment", []attempt{failed(poke()), succeeded(poke())},
			"false-negative done-twice, confirmed done-twice", []int{1}},
		{"another payment between", []attempt{failed(pay()), succeeded(sendsToken(agent, 1)), succeeded(pay())},
			"false-negative paid-twice, confirmed, confirmed paid-twice, 5 USDC", nil},
		{"two failures", []attempt{failed(pay()), failed(pay()), succeeded(pay())},
			"false-negative paid-twice, false-negative paid-twice paid-twice, confirmed paid-twice, 10 USDC", nil},
		{"the payment after the retry", []attempt{failed(pay()), succeeded(pay()), succeeded(pay())},
			twice + "confirmed, 5 USDC", nil},

		{"one invoice", []attempt{forA(pay()), forA(pay()).with(later)}, repeated, nil},
		{"one invoice, in ether", []attempt{forA(sendsEther(1)), forA(sendsEther(1))}, repeated, []int{0, 1}},
		{"one invoice, by a contract", []attempt{forA(paysInvoice(1)), forA(paysInvoice(1))}, repeated, []int{0, 1}},
		{"one invoice, by a Safe", []attempt{forA(sendsBySafe(1, five)), forA(sendsBySafe(2, five))}, repeated, nil},
		{"one invoice, after a failure", []attempt{failed(pay()).with(invoice("A1")), forA(pay())}, twiceUSDC, nil},
		{"one invoice, in unequal parts", []attempt{forA(pay()), forA(sendsToken(agent, 1))}, apart, nil},
		{"one invoice, approved twice", []attempt{forA(approve()), forA(approve())}, apart, []int{0, 1}},
		{"one invoice, approved and paid", []attempt{forA(approve()), forA(paysInvoice(1))}, apart, nil},
		{"one invoice, reverted first",
			[]attempt{failed(sendsEther(1)).with(reverted).with(invoice("A1")), forA(sendsEther(1))}, apart, nil},
		{"one invoice, three times", []attempt{forA(pay()), forA(pay()), forA(pay())},
			"confirmed repeated, confirmed repeats repeated, confirmed repeats", nil},
		{"one invoice, in ether by two routes", []attempt{forA(sendsEther(1)), forA(etherBySafe())}, repeated, []int{0}},
		{"a job's name", []attempt{succeeded(pay()).with(invoice("payouts")), succeeded(pay()).with(invoice("payouts"))},
			apart, nil},
		{"two invoices", []attempt{forA(pay()), succeeded(pay()).with(invoice("A2"))}, apart, nil},

		{"a recurring payment", []attempt{succeeded(pay()), succeeded(pay())}, "confirmed, confirmed", nil},
		{"recurring ether", []attempt{succeeded(sendsEther(1)), succeeded(sendsEther(1))}, "confirmed, confirmed", nil},
		{"a true failure", []attempt{failed(sendsEther(1)).with(reverted), succeeded(sendsEther(1))},
			"confirmed, confirmed", nil},
		{"the failure comes second", []attempt{succeeded(pay()), failed(pay())}, "confirmed, false-negative", nil},
		{"another amount", []attempt{failed(pay()), succeeded(sendsToken(agent, 1))}, unrelated, nil},
		{"another value", []attempt{failed(sendsEther(1)), succeeded(sendsEther(2))}, unrelated, []int{1}},
		{"another invoice", []attempt{failed(paysInvoice(1)), succeeded(paysInvoice(2))}, unrelated, []int{1}},
		{"another inner call", []attempt{failed(sendsBySafe(1, five)), succeeded(sendsBySafe(2, 1))}, unrelated, nil},
		{"another target", []attempt{failed(sendsEther(1)), succeeded(poke())}, unrelated, nil},
		{"another agent", []attempt{failed(pay()), succeeded(sendsToken(stranger, five)).with(byStranger)},
			unrelated, nil},
		{"another chain", []attempt{failed(pay()), succeeded(pay()).with(otherChain)}, unrelated, nil},
		{"another intent", []attempt{failed(pay()).with(intent("a")), succeeded(pay()).with(intent("b"))},
			unrelated, nil},
		{"over an hour later", []attempt{failed(pay()), succeeded(pay()).with(later)}, unrelated, nil},
		{"ether, over an hour later", []attempt{failed(sendsEther(1)), succeeded(sendsEther(1)).with(later)},
			unrelated, nil},
	} {
		got, asked := link(t, reconcile.Policy{}, c.attempts...)
		if got != c.want || !slices.Equal(asked, c.asked) {
			t.Errorf("%s: %q, asking for %v; want %q, asking for %v", c.name, got, asked, c.want, c.asked)
		}
	}
}

func TestAnIntentBelongsToWhoeverActed(t *testing.T) {
	const twice, apart = "confirmed paid-twice, duplicate paid-twice, 0.000005 USDC", "confirmed, confirmed"
	var unnamed common.Address
	line := func(named, sender common.Address) attempt {
		return succeeded(sendsToken(sender, 5)).with(func(a attempt) {
			a.e.Agent = named
			a.e.Intent = "invoice 41"
		})
	}
	for _, agents := range [][]common.Address{nil, {agent, stranger}} {
		for name, c := range map[string]struct {
			first, second attempt
			want          string
		}{
			"named, then not":         {line(agent, agent), line(unnamed, agent), twice},
			"not, then named":         {line(unnamed, agent), line(agent, agent), twice},
			"neither, by two wallets": {line(unnamed, agent), line(unnamed, stranger), twice},
			"two named agents":        {line(agent, agent), line(stranger, stranger), apart},
			"named, then another":     {line(agent, agent), line(unnamed, stranger), apart},
		} {
			if got, _ := link(t, reconcile.Policy{Agents: agents}, c.first, c.second); got != c.want {
				t.Errorf("%s, with %d agents given: %q, want %q", name, len(agents), got, c.want)
			}
		}
	}
}

func TestANameIsNoFormat(t *testing.T) {
	var cases []reconcile.Case
	p := reconcile.Policy{Names: map[common.Address]string{payee: "100%d"}}
	for i, a := range []attempt{failed(sendsToken(agent, 5)), succeeded(sendsToken(agent, 5))} {
		a.e.ID = fmt.Sprint("e", i)
		a.ev.Receipt.TxHash = common.Hash{byte(i)}
		cases = append(cases, reconcile.Case{Execution: a.e, Result: new(judge(a.e, a.ev, p))})
	}
	reconcile.Link(cases)
	if text := cases[0].Result.Related[0].Text; !strings.HasPrefix(text, "100%d was paid twice, by this and by e1 (") {
		t.Errorf("the relation reads %q", text)
	}
}

// BenchmarkLink shows that the time for a case does not grow with their number.
func BenchmarkLink(b *testing.B) {
	for name, shape := range map[string]func(i int, e *reconcile.Execution){
		"plain":  func(int, *reconcile.Execution) {},
		"claims": func(i int, e *reconcile.Execution) { e.Claim = pays(usdc, int64(i+1)) },
		"one id": func(i int, e *reconcile.Execution) { e.ID, e.Attempt = "same", int32(i+1) },
	} {
		cases := make([]reconcile.Case, 100_000)
		for i := range cases {
			a := succeeded(sendsToken(agent, int64(i+1)))
			if i%100 == 0 {
				a.e.Status = reconcile.StatusFailure
			}
			a.e.ID = fmt.Sprint(i)
			a.ev.Receipt.TxHash = common.BigToHash(big.NewInt(int64(i + 1)))
			shape(i, a.e)
			cases[i] = reconcile.Case{Execution: a.e, Result: new(reconcile.Judge(a.e, a.ev, reconcile.Policy{}))}
		}
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					reconcile.Link(slices.Clone(cases[:n]))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/case")
			})
		}
	}
}
