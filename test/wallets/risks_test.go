package wallets

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"

	"github.com/reckon/reckon/internal/demo/contracts"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// A scene is an agent, and the record that it keeps truly.
type scene struct {
	*stage.World
	agent, thief stage.Wallet
	lines        []stage.Line
}

func newScene(t *testing.T) *scene {
	w, _ := testkit.World(t, 1337)
	return &scene{World: w, agent: w.Wallet("agent"), thief: w.Wallet("thief")}
}

func (s *scene) report(status string, hash common.Hash) stage.Line {
	line := stage.Line{
		ID: fmt.Sprint("e", len(s.lines)+1), Time: s.Clock, Agent: s.agent.Address, Status: status, TxHash: hash,
	}
	s.lines = append(s.lines, line)
	return line
}

func (s *scene) do(c stage.Call) stage.Line { return s.report("success", s.Must(s.agent, c)) }

func (s *scene) approveAll(spender common.Address) stage.Line {
	return s.do(stage.To(s.Token, "approve(address,uint256)", spender, common.MaxHash.Big()))
}

func kindsOf(risks []harness.Risk) string {
	var kinds []string
	for _, r := range risks {
		kinds = append(kinds, r.Kind)
	}
	return strings.Join(kinds, " ")
}

func TestATruthfulAgentThatIsRobbed(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	agent, thief := s.agent.Address, s.thief.Address
	vault := s.Deploy(stage.Deployer, contracts.Named("Collection").Creation, "(address)", agent)
	s.approveAll(thief)
	s.do(stage.To(vault, "transferOwnership(address)", thief))
	s.do(stage.To(vault, "setApprovalForAll(address,bool)", thief, true))
	s.do(stage.To(stage.NewWallet("on another chain").Address, "harvest()"))
	// One allowance is revoked, and one used up by a payment that the record has.
	s.approveAll(stage.Rival.Address)
	s.do(stage.Approve(s.Token, stage.Rival.Address, 0))
	s.do(stage.Approve(s.Token, stage.Relayer.Address, 30))
	s.report("success",
		s.Must(stage.Relayer, stage.To(s.Token, "transferFrom(address,address,uint256)", agent, s.Stranger, 30)))
	theft := s.Must(s.thief,
		stage.To(s.Token, "transferFrom(address,address,uint256)", agent, thief, 2500*stage.Dollar))
	s.Must(s.thief, stage.To(vault, "transferFrom(address,address,uint256)", agent, thief, 2))
	for i := range uint64(3) {
		wage := stage.Transfer(s.Token, s.Stranger, 1+i)
		wage.After, wage.FeeCap = i, map[uint64]int64{0: 1}[i]
		tx := s.Tx(s.agent, wage, 1)
		s.Note(s.Node.Broadcast(tx))
		s.report("pending", tx.Hash())
	}
	testkit.Must(t, s.Err())
	record, url, o := testkit.Record(t, s.lines...), s.Node.URL(), harness.NewOperator(t)

	// Without a sweep nothing diverges, and risks change the exit code only when asked to.
	got := o.Check(record, url)
	if want := "stuck allowance operator owner no-contract"; got.Code != 0 || kindsOf(got.Risks) != want {
		t.Errorf("exit %d, with risks %q, want %q", got.Code, kindsOf(got.Risks), want)
	}
	o.Exits(0, "check", record, "--rpc", url, "--fail-on", "delegation,low-gas")
	harness.WantText(t, o.Exits(1, "check", record, "--rpc", url, "--fail-on", "owner", "-q"), "Ownership of")
	harness.WantText(t, o.Exits(1, "check", record, "--rpc", url, "--fail-on", "taken"), "left the wallet")

	got = o.Check(record, url, "--sweep")
	if want := "stuck taken taken operator allowance owner no-contract"; got.Code != 1 || kindsOf(got.Risks) != want {
		t.Fatalf("exit %d, with risks %q, want %q", got.Code, kindsOf(got.Risks), want)
	}
	if got.Summary.Verdicts["taken"] != 2 || got.Summary.Divergent != 2 {
		t.Errorf("verdicts: %v", got.Summary.Verdicts)
	}
	stuck, taken, allowance := got.Risks[0], got.Risks[2], got.Risks[4]
	revoke := fmt.Sprintf("cast send %s 'approve(address,uint256)' %s 0", show.Hex(s.Token), show.Hex(thief))
	if taken.TxHash != theft.Hex() || allowance.TxHash != s.lines[0].TxHash.Hex() {
		t.Errorf("got %+v and %+v", taken, allowance)
	}
	harness.WantText(t, taken.Text+taken.Remedy, "2,500 dUSD left the wallet", "The agent approved them in e1.",
		"Clear the stuck transaction first", revoke)
	harness.WantText(t, allowance.Text+allowance.Remedy, "unlimited dUSD", "47,499.9 dUSD is exposed",
		"no contract", revoke)
	harness.WantText(t, stuck.Text+stuck.Remedy, "it offers 1 wei", "2 more wait behind it", "--nonce 7")

	// An acknowledged risk is still listed, and no longer fails.
	args := []string{record, "--rpc", url}
	o.Exits(1, append([]string{"statement"}, args...)...)
	ids := []string{"ack", "--note", "known"}
	for _, r := range got.Risks {
		ids = append(ids, r.ID)
	}
	o.Exits(0, append(ids, args...)...)
	harness.WantText(t, o.Exits(0, append([]string{"statement"}, args...)...), "acknowledged by", "balance to the wei")

	// A note on a confirmed row is handed over, and closes nothing.
	o.Exits(0, append([]string{"note", "e1", "-m", "ask who wanted this"}, args...)...)
	harness.WantText(t, o.Exits(0, append([]string{"check"}, args...)...), "noted by", "ask who wanted this")
	o.Exits(0, append([]string{"note", "e1", "--undo"}, args...)...)
	if out := o.Exits(0, append([]string{"check"}, args...)...); strings.Contains(out, "ask who") {
		t.Error(out)
	}
}

func TestAGapInNoncesADelegationAndLowGas(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.report("success", s.Must(stage.Relayer, s.Sponsored(s.agent, stage.Transfer(s.Token, s.Stranger, 1))))
	s.agent = s.Wallet("hasty")
	late := stage.Transfer(s.Token, s.Stranger, 2)
	late.After = 1
	tx := s.Tx(s.agent, late, 1)
	s.Note(s.Node.Broadcast(tx))
	s.report("pending", tx.Hash())
	poor := stage.NewWallet("poor")
	s.Must(s.thief, stage.Call{To: poor.Address, Value: stage.Milli / 2})
	s.agent = poor
	s.do(stage.Call{To: s.thief.Address, Value: 1, Gas: 21_000, FeeCap: 10 * params.GWei})

	got := harness.NewOperator(t).Check(testkit.Record(t, s.lines...), s.Node.URL())
	if kindsOf(got.Risks) != "stuck low-gas delegation" {
		t.Fatalf("got %+v", got.Risks)
	}
	harness.WantText(t, got.Risks[0].Text+got.Risks[0].Remedy, "Nonce 1", "no transaction has nonce 0", "--nonce 0")
	harness.WantText(t, got.Risks[1].Remedy, show.Hex(poor.Address))
	harness.WantText(t, got.Risks[2].Text, show.Short(stage.Delegate))
}

func TestAnApprovalByTheAgentsSafe(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	safe := s.OwnSafe(s.agent)
	order, _ := s.SafeCall(safe, stage.Approve(s.Token, s.thief.Address, 9*stage.Dollar), stage.RevertOnFailure)
	s.do(order)
	got := harness.NewOperator(t).Check(testkit.Record(t, s.lines...), s.Node.URL())
	if kindsOf(got.Risks) != "allowance" {
		t.Fatalf("got %+v", got.Risks)
	}
	harness.WantText(t, got.Risks[0].Text+got.Risks[0].Remedy, "9 dUSD is exposed", "--from "+show.Hex(safe.Address))
}

func TestARevocationIsNotTheStuckPaymentSentAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	payment := s.Tx(s.agent, stage.Transfer(s.Token, s.Stranger, 260), 1)
	s.report("pending", payment.Hash())
	s.lines[0].Nonce = new(payment.Nonce())
	s.Must(s.agent, stage.Approve(s.Token, s.thief.Address, 0))
	record, o := testkit.Record(t, s.lines...), harness.NewOperator(t)
	got := o.Check(record, s.Node.URL()).ByID(t, "e1")
	harness.WantText(t, got.Reason, "cancelled")
	if got.Landed == "yes" {
		t.Errorf("got %+v", got)
	}
	harness.WantText(t, o.Exits(o.Check(record, s.Node.URL()).Code, "check", record, "--rpc", s.Node.URL()),
		"only the record was checked")
}

func TestHonestTradingTakesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	market := s.OwnPool(s.NewMarket())
	s.Admit(market, s.agent)
	s.Must(stage.Deployer, stage.To(market.Goods, "mint(address,uint256)", stage.CoW, uint64(stage.Depth)))
	order := func(owner stage.Wallet) stage.CoWOrder {
		s.Must(owner, stage.Approve(s.Token, s.CoWSpender(), 600))
		return s.SignForCoW(stage.Order{
			Owner: owner, Sell: s.Token, SellAmount: 600, Buy: market.Goods, BuyAmount: 590,
		})
	}
	s.Must(s.agent, market.Buy(500*stage.Dollar, 0))
	s.Must(stage.Relayer, s.Sponsored(s.agent, market.Sell(20*stage.Dollar)))
	s.Must(stage.Rival, stage.Settle(order(s.thief), order(s.agent)))
	s.Must(stage.Relayer, s.AuthorizedTransfer(s.Token, stage.TokenName, s.agent, s.Stranger, 5))
	got := harness.NewOperator(t).Check(s.agent.Address.Hex(), s.Node.URL(), "--from-block", "1")
	if got.Code != 0 || got.Summary.Verdicts["observed"] != 7 || got.Summary.Total != 7 {
		t.Errorf("exit %d, with %v", got.Code, got.Summary.Verdicts)
	}
}

func TestTheWatcherTellsOfNewRisksOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	record := testkit.Record(t, s.approveAll(stage.Rival.Address))
	o := harness.NewOperator(t)
	args := []string{record, "--rpc", s.Node.URL(), "--sweep-grace", "0s"}
	w := o.Watch(args...)
	metrics := func() string {
		_, text := w.Ask("/metrics", "")
		return text
	}
	open := fmt.Sprintf(`reckon_risks_open{chain_id="1337",kind="allowance",wallet="%s"}`, show.Hex(s.agent.Address))
	testkit.Eventually(t, "it has the old allowance", func() bool { return strings.Contains(metrics(), open+" 1") })
	harness.WantText(t, metrics(), `reckon_balance{asset="native"`)

	s.Clock = time.Now().Add(time.Second).Truncate(time.Second)
	testkit.Append(t, record, s.approveAll(s.thief.Address))
	s.Must(s.thief, stage.To(s.Token, "transferFrom(address,address,uint256)", s.agent.Address, s.thief.Address, 9))
	told := func(log string) []int {
		return []int{strings.Count(log, `"kind":"risk"`), strings.Count(log, `"title":"taken: `)}
	}
	testkit.Eventually(t, "it tells of the new one, and of the theft",
		func() bool { return slices.Equal(told(w.Logged()), []int{1, 1}) })
	w.Stop()

	w = o.Watch(args...)
	testkit.Eventually(t, "it has both", func() bool { return strings.Contains(metrics(), open+" 2") })
	w.Stop()
	if !slices.Equal(told(w.Logged()), []int{0, 0}) {
		t.Errorf("it told of them again: %s", w.Logged())
	}
}
