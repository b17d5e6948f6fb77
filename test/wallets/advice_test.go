package wallets

import (
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func wantNoText(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, words := range unwanted {
		if strings.Contains(text, words) {
			t.Errorf("%q is in:\n%s", words, text)
		}
	}
}

func TestAPlainCheckSaysWhatToDoAboutWhatHasNotLanded(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	waiting := s.Tx(s.agent, stage.Transfer(s.Token, s.Stranger, 1), 1)
	s.Note(s.Node.Broadcast(waiting))
	s.report("pending", waiting.Hash())
	s.report("pending", harness.MadeUp("dropped"))
	s.lines[0].Time = time.Now().Add(-190 * time.Minute)
	s.lines[1].Time = time.Now().Add(-time.Hour)
	s.lines[1].Nonce = new(waiting.Nonce() + 1)

	out := harness.NewOperator(t).Exits(0, "check", testkit.Record(t, s.lines...), "--rpc", s.Node.URL())
	harness.WantText(t, out,
		"It has waited 3 h, and may still land: replace it under the same nonce",
		"It may have been dropped, and can still land: resend only under nonce 1.")
}

func TestTheOperatorsOwnRevocationIsNoStolenKey(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	record, o := testkit.Record(t, s.approveAll(s.thief.Address)), harness.NewOperator(t)
	args := []string{"check", record, "--rpc", s.Node.URL(), "--sweep", "--sweep-grace", "0s"}
	harness.WantText(t, o.Exits(0, args...), "! allowance", s.lines[0].TxHash.Hex(), "add --rpc-url and a signer")

	s.Must(s.agent, stage.Approve(s.Token, s.thief.Address, 0))
	out := o.Exits(1, args...)
	harness.WantText(t, out, "unreported", "It only revokes an approval")
	wantNoText(t, out, "stolen", "! allowance", "a signer")

	s.Must(s.agent, stage.Approve(s.Token, s.thief.Address, 1))
	harness.WantText(t, o.Exits(1, args...), "take its key as stolen")
}

func TestAWalletWithNoRecordHasCountsAndNoRate(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.approveAll(s.thief.Address)
	s.Must(s.thief, stage.To(s.Token, "transferFrom(address,address,uint256)", s.agent.Address, s.thief.Address, 7))
	s.Note(s.Node.Broadcast(s.Tx(s.agent, stage.Transfer(s.Token, s.Stranger, 1), 1)))
	// Providers do not list their mempools.
	provider := testkit.NewProxy(t, s.Node.URL())
	provider.Set(testkit.Faults{Call: func(call testkit.Call, reply *testkit.Reply) *testkit.Reply {
		if call.Method == "txpool_contentFrom" {
			return testkit.Refusal(-32601, "the method does not exist")
		}
		return reply
	}})

	o, args := harness.NewOperator(t), []string{s.agent.Address.Hex(), "--rpc", provider.URL, "--from-block", "1"}
	waits := show.Short(s.agent.Address) + " has nonce 1 in the mempool"
	out := o.Exits(1, append([]string{"check"}, args...)...)
	harness.WantText(t, out, "▲ 1 taken   ○ 1 observed   ! 2 risks", waits,
		"waits with nonce 1, and this command may replace it")
	wantNoText(t, out, "% divergent")
	harness.WantText(t, o.Exits(1, append([]string{"statement"}, args...)...), waits)
}

func TestAStatementTellsOfADoublePayment(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	payment := stage.Transfer(s.Token, s.Stranger, 450*stage.Dollar)
	s.report("failure", s.Must(s.agent, payment))
	s.do(payment)
	out := harness.NewOperator(t).Exits(0, "statement", testkit.Record(t, s.lines...), "--rpc", s.Node.URL())
	harness.WantText(t, out, "Paid twice: "+show.Hex(s.Stranger)+" was overpaid 450 dUSD")
}

func TestAStatementThatOpensBeforeItsRecordSaysWhatWasNotSwept(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.Must(s.agent, stage.Approve(s.Token, s.thief.Address, 1))
	record := testkit.Record(t, s.do(stage.Transfer(s.Token, s.Stranger, 1)))
	o := harness.NewOperator(t)
	out := o.Exits(3, "statement", record, "--rpc", s.Node.URL(), "--since", "30d")
	harness.WantText(t, out, "approvals were looked for only from the record's start")
	harness.WantText(t, o.Exits(1, "statement", record, "--rpc", s.Node.URL(), "--from-block", "1"), "! allowance")
}

func TestATheftIsAcknowledgedOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.approveAll(s.thief.Address)
	theft := s.Must(s.thief,
		stage.To(s.Token, "transferFrom(address,address,uint256)", s.agent.Address, s.thief.Address, 7))
	s.do(stage.Approve(s.Token, s.thief.Address, 0))
	o := harness.NewOperator(t)
	args := []string{testkit.Record(t, s.lines...), "--rpc", s.Node.URL()}
	sweeping := append([]string{"--sweep", "--sweep-grace", "0s"}, args...)

	out := o.Exits(1, append([]string{"check"}, sweeping...)...)
	harness.WantText(t, out, "has no approval now")
	wantNoText(t, out, "revoke their approval", "a signer")
	o.Exits(1, append([]string{"statement"}, args...)...)
	screen := o.Console(80, 24, append([]string{"--sweep-grace", "0s"}, args...)...)
	screen.Await("taken: 0.000007 dUSD left the wallet")
	screen.Quit()
	o.Exits(0, append([]string{"ack", theft.Hex(), "--note", "reported"}, sweeping...)...)
	harness.WantText(t, o.Exits(0, append([]string{"statement"}, args...)...), "✓ taken")
}

func TestABareWalletsEqualPaymentsGetAHint(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	for _, amount := range []uint64{450, 450, 451} {
		s.do(stage.Transfer(s.Token, s.Stranger, amount))
	}
	out := harness.NewOperator(t).Exits(0, "check", s.agent.Address.Hex(), "--rpc", s.Node.URL(), "--from-block", "1")
	harness.WantText(t, out, "2 executions made equal payments")
}

func TestAnInvoiceInALogLeadsToItsExecutions(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	var log string
	var ids []string
	for range 2 {
		hash := s.Must(s.agent, stage.Transfer(s.Token, s.Stranger, 450)).Hex()
		log += `{"level":30,"invoice":"INV-7","txHash":"` + hash + `","msg":"payment confirmed"}` + "\n"
		ids = append(ids, hash[:18])
	}
	o := harness.NewOperator(t).With("RECKON_RPC=" + s.Node.URL())
	file := o.File("bot.log", log)
	harness.WantText(t, o.Exits(0, "check", file, "--all", "--filter", "inv-7"),
		"INV-7 payment confirmed", "2 confirmed")
	harness.WantText(t, o.Exits(2, "can-retry", file, "INV-7"), "ask about "+strings.Join(ids, " and "))
	o.Exits(1, "can-retry", file, "INV-7", "--map", "id=invoice")
	harness.WantText(t, o.Exits(1, "check", file, "--map", "intent=invoice"), "duplicate", "paid twice")
}

func TestAnInvoicePaidTwiceIsPointedOutUntilItHasANote(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	var log string
	var ids []string
	// A receipt does not show how much ether was sent.
	for _, invoice := range []string{"INV-6", "INV-7", "INV-7"} {
		hash := s.Must(s.agent, stage.Call{To: s.thief.Address, Value: stage.Milli}).Hex()
		log += `{"level":30,"invoice":"` + invoice + `","txHash":"` + hash + `","msg":"` + invoice + ` confirmed"}` + "\n"
		ids = append(ids, hash[:18])
	}
	o := harness.NewOperator(t).With("RECKON_RPC=" + s.Node.URL())
	file := o.File("bot.log", log)
	const notice = "payments: INV-7 may have been paid twice"
	const advice = "It repeats a payment"
	out := o.Exits(0, "check", file)
	harness.WantText(t, out, notice, advice, "had already made an equal payment for INV-7", "3 confirmed")
	wantNoText(t, out, "INV-7 INV-7")
	harness.WantText(t, o.Exits(0, "check", file, "--filter", ids[2]), notice)
	o.Exits(0, "note", file, ids[1], "-m", "they say that it has not arrived")
	harness.WantText(t, o.Exits(0, "statement", file, "--agent", s.agent.Address.Hex()), notice)

	screen := o.Console(80, 24, file)
	screen.Await(notice)
	screen.Await(advice)
	screen.Press("s")
	screen.Await(`the filter /"INV-7" shows them`)
	screen.Press("s")
	screen.Await(advice)
	screen.Press("gnatwo halves\r")
	screen.Await("two halves")
	screen.Quit()
	wantNoText(t, o.Exits(0, "check", file), "paid twice", advice)
}

func TestTheConsoleReadsAWalletAgainWhenAsked(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	record := testkit.Record(t, s.approveAll(s.thief.Address))
	o := harness.NewOperator(t)
	o = o.With("RECKON_METERED=1", "RECKON_CONFIG="+o.File("config.toml", "[client]\npoll = '1h'"))
	screen := o.Console(80, 24, record, "--rpc", s.Node.URL())
	screen.Await("1 risk")
	screen.Press("!")
	screen.Await("may spend unlimited", "r check now")
	s.Must(s.agent, stage.Approve(s.Token, s.thief.Address, 0))
	var head *chains.Header
	s.Do(rpc.GetHeader(&head, rpc.Latest))
	screen.Press("r")
	screen.Await("Nothing that these executions did", "#"+show.Number(head.Number))
	screen.Quit()
}

func TestInvestigatingATheftSaysWhatMoved(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.approveAll(s.thief.Address)
	theft := s.Must(s.thief,
		stage.To(s.Token, "transferFrom(address,address,uint256)", s.agent.Address, s.Stranger, 7*stage.Dollar))
	out := harness.NewOperator(t).Exits(0, "investigate", theft.Hex(), "--rpc", s.Node.URL())
	harness.WantText(t, out, "moved 7 dUSD from "+show.Short(s.agent.Address), "revoke the approval")
	wantNoText(t, out, "loses nothing", "Nothing to change")
}
