package check

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// A diary is a record that is written as its transactions are staged.
type diary struct {
	*stage.World
	agent common.Address
	lines []stage.Line
}

func (d *diary) add(id string, hash common.Hash, claim *stage.Claim) *stage.Line {
	line := stage.Line{
		ID: id, Time: d.Clock.Add(-d.Step), Agent: d.agent, Status: "success", TxHash: hash, Claim: claim,
	}
	d.lines = append(d.lines, line)
	return &d.lines[len(d.lines)-1]
}

func (d *diary) record(t *testing.T) string {
	testkit.Must(t, d.Err())
	return testkit.Record(t, d.lines...)
}

func TestEachExecutionSaysWhatItDid(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent, bob := w.Wallet("agent"), stage.NewWallet("bob").Address
	market := w.OwnPool(w.NewMarket())
	w.Admit(market, agent)
	d := &diary{World: w, agent: agent.Address}

	d.add("pay", w.Must(agent, stage.Transfer(w.Token, bob, 5*stage.Dollar)), nil)
	d.add("approve", w.Must(agent, stage.To(w.Token, "approve(address,uint256)", bob, common.MaxHash.Big())),
		nil).Action = "enable rewards"
	d.add("swap", w.Must(agent, market.Buy(600*stage.Dollar, 0)), nil)
	d.add("revert", w.Send(agent, stage.Transfer(w.Token, bob, math.MaxInt64)), nil).Status = "failure"
	batch := w.Sponsored(agent, stage.Call{To: bob, Value: stage.Milli},
		stage.Call{To: common.Address{1: 1}, Value: 2 * stage.Milli})
	d.add("batch", w.Must(stage.Relayer, batch), nil)
	stale := w.Authorize(agent, w.Stranger)
	w.Must(agent, stage.Call{To: bob})
	d.add("stale authorization", w.Must(stage.Relayer, stage.Call{To: bob, Authorizations: stale}), nil)
	nonce := w.Nonce(agent.Address)
	w.Deploy(agent, []byte{0}, "()")
	d.add("deploy", common.Hash{}, nil).Nonce = &nonce
	record, o := d.record(t), harness.NewOperator(t)

	// A plain check fetches receipts alone where it can, and leaves them in the store.
	proxy := testkit.NewProxy(t, w.Node.URL())
	plain := testkit.Record(t, d.lines[:3]...)
	_, stderr, code := o.Run("check", plain, "--rpc", proxy.URL)
	if code != 0 || proxy.Counts()["eth_getTransactionByHash"] > 0 {
		t.Errorf("exit %d, with %v: %s", code, proxy.Counts(), stderr)
	}
	report, _, _ := o.Run("report", plain, "approve", "--rpc", proxy.URL)
	harness.WantText(t, report, "## Effects", "approved unlimited dUSD")

	created := crypto.CreateAddress(agent.Address, nonce)
	for _, got := range []harness.Report{o.Check(record, proxy.URL), harness.NewOperator(t).Check(record, proxy.URL)} {
		for id, want := range map[string]struct{ landed, actual, kinds string }{
			"pay":     {"yes", "sent 5 dUSD to " + show.Short(bob), "transfer"},
			"approve": {"yes", "approved unlimited dUSD for " + show.Short(bob), "approval"},
			"swap":    {"yes", "swapped 600 dUSD for ", "transfer transfer call"},
			"revert":  {"no", `reverted: "balance too low"`, ""},
			"batch": {
				"yes", "paid 2 recipients 0.003 ETH, and delegated its account to", "delegation transfer transfer",
			},
			"stale authorization": {"unknown", "moved nothing of the agent's", ""},
			"deploy":              {"yes", "deployed " + show.Short(created), "deploy"},
		} {
			e := got.ByID(t, id)
			var kinds []string
			for _, effect := range e.Effects {
				kinds = append(kinds, effect.Kind)
			}
			if e.Landed != want.landed || !strings.HasPrefix(e.Actual, want.actual) ||
				strings.Join(kinds, " ") != want.kinds {
				t.Errorf("%s: landed %s, %q, with %v; want %+v", id, e.Landed, e.Actual, kinds, want)
			}
			isRelayed := id == "batch" || id == "stale authorization"
			if e.FeeText == "" || strings.Contains(e.FeeText, "paid by") != isRelayed {
				t.Errorf("%s: the fee is %q", id, e.FeeText)
			}
		}
	}

	for filter, want := range map[string]string{
		"effect:approval": "approve", "landed:no": "revert", "unlimited": "approve",
	} {
		if got := o.Check(record, proxy.URL, "--filter", filter).Executions; len(got) != 1 || got[0].ID != want {
			t.Errorf("%s keeps %+v", filter, got)
		}
	}
	for _, args := range [][]string{
		{"check", "--all"}, {"export"}, {"export", "--format", "csv"}, {"export", "--format", "md"},
	} {
		out, _, _ := o.Run(append(args, record, "--rpc", proxy.URL)...)
		harness.WantText(t, out, "approved unlimited dUSD", "paid by the sender")
	}
}

func TestAStoredVerdictOutlastsAPrunedTransaction(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent := w.Wallet("agent")
	d := &diary{World: w, agent: agent.Address}
	d.add("pay", w.Must(agent, stage.Transfer(w.Token, w.Stranger, 5)), nil)
	record, o, proxy := d.record(t), harness.NewOperator(t), testkit.NewProxy(t, w.Node.URL())
	o.Run("check", record, "--rpc", proxy.URL)
	proxy.Set(testkit.Faults{Call: testkit.Unindexed})
	for range 2 {
		o.Check(record, proxy.URL).Want(t, "pay", "confirmed")
	}
}

func TestClaimsToHaveBeenPaid(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	seller, buyer := w.Wallet("seller").Address, w.Wallet("buyer")
	d := &diary{World: w, agent: seller}
	sale := func(amount uint64) common.Hash {
		return w.Must(stage.Relayer, w.AuthorizedTransfer(w.Token, stage.TokenName, buyer, seller, amount))
	}
	tokens := func(amount uint64) *stage.Claim {
		return &stage.Claim{Kind: "erc20.receive", Token: w.Token, Amount: fmt.Sprint(amount)}
	}
	ether := func(wei uint64) *stage.Claim { return &stage.Claim{Kind: "native.receive", Value: fmt.Sprint(wei)} }
	passOn := func(wei uint64) common.Hash {
		call := stage.To(w.Stranger, "passOn(address)", seller)
		call.Value = wei
		return w.Must(buyer, call)
	}

	first := sale(1)
	d.add("sale", first, tokens(1)).Claim.From = buyer.Address
	d.add("sold twice", first, tokens(1))
	d.add("the buyer's own line", first, stage.Transfer(w.Token, seller, 1).Claim()).Agent = buyer.Address
	d.add("as a transfer", sale(2), stage.Transfer(w.Token, seller, 2).Claim())
	d.add("no claim", sale(3), nil)
	d.add("too little", sale(4), tokens(40))
	d.add("another payer", sale(5), tokens(5)).Claim.From = w.Stranger
	d.add("paid to someone else", w.Must(buyer, stage.Transfer(w.Token, w.Stranger, 6)), tokens(6))
	d.add("another token", w.Must(buyer, stage.To(w.Quiet, "mint(address,uint256)", seller, 7)), tokens(7))
	d.add("reverted", w.Send(buyer, stage.Transfer(w.Token, seller, 2*stage.Holdings)), tokens(2*stage.Holdings))
	d.add("thought lost", sale(8), tokens(8)).Status = "failure"
	w.Must(buyer, stage.To(w.Token, "mint(address,uint256)", seller, 9))
	d.add("delivered", common.Hash{}, tokens(9))
	d.add("never delivered", common.Hash{}, tokens(10))
	bought := sale(11)
	d.add("named only by the buyer", common.Hash{}, tokens(11))
	d.add("one sale, two lines", common.Hash{}, tokens(11))
	d.add("bought", bought, nil).Agent = buyer.Address

	d.add("ether", w.Must(buyer, stage.Call{To: seller, Value: 21}), ether(21))
	d.add("ether from a contract", passOn(22), ether(22))
	d.add("ether to someone else", w.Must(buyer, stage.Call{To: common.Address{1: 1}, Value: 23}), ether(23))
	passOn(24)
	d.add("ether delivered", common.Hash{}, ether(24))
	d.add("ether never delivered", common.Hash{}, ether(25))

	record, proxy := d.record(t), testkit.NewProxy(t, w.Node.URL())
	check := func(o harness.Operator) {
		got := o.Check(record, proxy.URL)
		for verdict, ids := range map[string][]string{
			"confirmed": {"sale", "the buyer's own line", "as a transfer", "delivered",
				"named only by the buyer", "bought",
				"ether", "ether from a contract", "ether delivered"},
			"contradicted": {
				"too little", "another payer", "paid to someone else", "another token", "ether to someone else",
			},
			"phantom":        {"never delivered", "one sale, two lines", "ether never delivered"},
			"duplicate":      {"sold twice"},
			"unattributable": {"no claim"},
			"false-positive": {"reverted"},
			"false-negative": {"thought lost"},
		} {
			for _, id := range ids {
				got.Want(t, id, verdict)
			}
		}
		e := got.ByID(t, "sale")
		if a := e.Attribution; a == nil || a.Method != "recipient" || e.Landed != "yes" || len(e.Effects) != 1 {
			t.Errorf("got %+v", e)
		}
	}
	o := harness.NewOperator(t)
	check(o)
	check(o)
	// With logs capped at one block, balances find the deliveries' blocks.
	proxy.Set(testkit.Limited(0, 1))
	check(harness.NewOperator(t).With("RECKON_METERED=1"))
}

func TestWhatRanNowhereOrReturnedNothing(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent := w.Wallet("agent")
	d := &diary{World: w, agent: agent.Address}
	nowhere := stage.To(stage.NewWallet("a contract on another chain").Address, "harvest()")
	d.add("no code", w.Must(agent, nowhere), nowhere.CallClaim())
	quiet := stage.To(w.Token, "setTax(uint256)", 0)
	d.add("code that logs nothing", w.Must(agent, quiet), quiet.CallClaim())
	identity := stage.Call{To: common.Address{19: 4}, Data: []byte{1}}
	d.add("a precompile", w.Must(agent, identity), identity.CallClaim())

	d.add("paid no token", w.Must(agent, quiet), nil).ExpectedOut = &stage.Quote{Asset: w.Token, Amount: 5}
	d.add("paid no ether", w.Must(agent, quiet), nil).ExpectedOut = &stage.Quote{Amount: 5}
	refund := stage.To(w.Stranger, "passOn(address)", agent.Address)
	refund.Value = 4
	d.add("paid ether", w.Must(agent, refund), nil).ExpectedOut = &stage.Quote{Amount: 5}
	refund.Value = 5
	d.add("ether as quotes write it", w.Must(agent, refund),
		nil).ExpectedOut = &stage.Quote{Asset: stage.Ether, Amount: 5}

	waiting := w.Tx(agent, stage.Transfer(w.Token, w.Stranger, 1), 1)
	w.Note(w.Node.Broadcast(waiting))
	d.add("in the mempool", common.Hash{}, nil).Nonce = new(waiting.Nonce())
	d.add("never sent", common.Hash{}, nil).Nonce = new(waiting.Nonce() + 1)
	d.add("nonce too low", common.Hash{}, nil).Nonce = new(uint64(0))
	d.lines[len(d.lines)-1].Time = w.Clock.Add(10 * time.Minute)

	record, o := d.record(t), harness.NewOperator(t)
	got := o.Check(record, w.Node.URL())
	got.Want(t, "no code", "contradicted", "code that logs nothing", "confirmed", "a precompile", "confirmed")
	got.Want(t, "paid no token", "contradicted", "paid no ether", "contradicted", "paid ether", "confirmed")
	got.Want(t, "ether as quotes write it", "confirmed")
	got.Want(t, "in the mempool", "pending", "never sent", "phantom", "nonce too low", "phantom")
	harness.WantText(t, got.ByID(t, "no code").Reason, "has no code")
	harness.WantText(t, got.ByID(t, "paid ether").Shortfall, "20.0% short")
	harness.WantText(t, got.ByID(t, "in the mempool").Landed, "pending")

	w.Mine(waiting)
	o.Check(record, w.Node.URL()).Want(t, "in the mempool", "confirmed")
}

func TestAClaimThatIsNotMinedIsInItsTokensUnits(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent := w.Wallet("agent")
	d := &diary{World: w, agent: agent.Address}
	payment := stage.Transfer(w.Token, w.Stranger, 97_660_000)
	d.add("made up", harness.MadeUp("payment"), payment.Claim())
	d.add("no hash", common.Hash{}, payment.Claim())
	waiting := w.Tx(agent, payment, 1)
	w.Note(w.Node.Broadcast(waiting))
	d.add("in the mempool", waiting.Hash(), payment.Claim())

	record, o := d.record(t), harness.NewOperator(t)
	for range 2 { // on an empty store, and then on a used one
		got := o.Check(record, w.Node.URL())
		got.Want(t, "made up", "phantom", "no hash", "phantom", "in the mempool", "pending")
		for _, e := range got.Executions {
			harness.WantText(t, e.Claimed, "sent 97.66 dUSD")
		}
	}
}

func TestRealTradesListWhatTheyReceived(t *testing.T) {
	t.Parallel()
	table, err := os.Open(testkit.Shared(t, "data/txs/ANSWERS.tsv"))
	testkit.Must(t, err)
	defer table.Close()
	byChain, received := map[string][]stage.Line{}, map[string][]string{}
	for rows := bufio.NewScanner(table); rows.Scan(); {
		if f := strings.Split(rows.Text(), "\t"); f[5] == "1" {
			line := stage.Line{
				ID: f[1], Agent: common.HexToAddress(f[3]), Status: "success", TxHash: common.HexToHash(f[1]),
			}
			byChain[f[0]] = append(byChain[f[0]], line)
			received[f[1]] = strings.FieldsFunc(f[6], func(r rune) bool { return strings.ContainsRune(",; ", r) })
		}
	}
	found := 0
	for chain, lines := range byChain {
		lab := harness.RPCLab(t, "-data", testkit.Shared(t, "data/txs"), "-singles", chain)
		for i, e := range harness.NewOperator(t).Check(testkit.Record(t, lines...), lab).Executions {
			var got []string
			for _, effect := range e.Effects {
				if effect.Kind == "transfer" && common.HexToAddress(effect.To) == lines[i].Agent {
					got = append(got, effect.Asset+":"+effect.Amount)
				}
			}
			for _, want := range received[e.ID] {
				found++
				if !slices.Contains(got, want) {
					t.Errorf("%s on chain %s: %s is not among %v", e.ID, chain, want, got)
				}
			}
		}
	}
	if found < 90 {
		t.Errorf("only %d amounts were compared", found)
	}
}
