package wallets

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/contracts"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// books is the statement's JSON, declared apart from the code that writes it.
type books struct {
	RPCCalls int
	Wallets  []struct {
		Blocks struct{ From, To uint64 }
		Assets []struct {
			Asset, Symbol, In, Out, Fees  string
			Opening, Closing, Unexplained *string
			Rebases                       bool
		}
		Movements []struct{ TxHash, Direction, Asset, Amount, Verdict string }
		Actions   []total
		Risks     []harness.Risk
		Spam      []string
		Gaps      []struct{ Reason string }
	}
}

type total struct {
	Name   string
	NetUSD float64
}

func statementOf(t *testing.T, o harness.Operator, args ...string) (b books, code int) {
	t.Helper()
	stdout, stderr, code := o.Run(append([]string{"statement", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(stdout), &b); err != nil || len(b.Wallets) == 0 {
		t.Fatalf("exit %d: %v\n%s\n%s", code, err, stdout, stderr)
	}
	return b, code
}

// A day is one wallet's, with all that was staged to move its money.
type day struct {
	*stage.World
	random *rand.Rand
	owner  stage.Wallet
	// account is zero unless the wallet is that, and not its owner.
	account stage.Account
	wallet  common.Address
	market  stage.Market
	annuity common.Address
	other   stage.Wallet

	from   uint64
	staged []string
	taken  []string
}

func newDay(w *stage.World, seed uint64) *day {
	d := &day{World: w, random: rand.New(rand.NewPCG(seed, 22)), owner: w.Wallet(fmt.Sprint("owner ", seed))}
	d.other, d.wallet = w.Wallet(fmt.Sprint("other ", seed)), d.owner.Address
	if seed%2 == 1 {
		d.account = w.OwnAccount(d.owner)
		d.wallet = d.account.Address
	}
	d.market = w.OwnPool(w.NewMarket())
	d.annuity = w.Deploy(stage.Deployer, contracts.Named("Annuity").Creation, "(address)", d.wallet)
	for _, spender := range []common.Address{d.market.Router, d.other.Address} {
		d.act(stage.Approve(w.Token, spender, stage.Holdings))
	}
	var head uint64
	w.Do(rpc.NewCall(&head, "eth_blockNumber"))
	d.from = head + 1
	return d
}

// act makes a call as the wallet, by one of its routes.
func (d *day) act(c stage.Call) common.Hash {
	switch {
	case d.wallet != d.owner.Address:
		return d.Must(stage.Relayer, stage.Bundle(d.Operation(d.account, stage.Execute(d.wallet, c).Data, 0)))
	case d.random.IntN(2) == 0:
		return d.Must(stage.Relayer, d.Sponsored(d.owner, c))
	}
	return d.Must(d.owner, c)
}

func (d *day) expect(hash common.Hash, direction string, asset common.Address, amount uint64) {
	d.staged = append(d.staged, fmt.Sprint(hash.Hex(), " ", direction, " ", show.Asset(asset), " ", amount))
}

func (d *day) balance(token common.Address) uint64 {
	return d.View(stage.Call{To: token, Data: abi.BalanceOf.Encode(d.wallet)}).Big().Uint64()
}

func paying(value uint64, c stage.Call) stage.Call {
	c.Value = value
	return c
}

const kindsOfMovement = 10

func (d *day) move(kind int) {
	var ether common.Address
	amount, payee := 1+d.random.Uint64N(50*stage.Dollar), stage.NewWallet("payee").Address
	switch kind {
	case 0:
		d.expect(d.act(stage.Transfer(d.Token, payee, amount)), "out", d.Token, amount)
	case 1:
		d.expect(d.act(stage.Call{To: payee, Value: amount}), "out", ether, amount)
	case 2:
		before := d.balance(d.market.Goods)
		hash := d.act(d.market.Buy(amount+stage.Dollar, 0))
		d.expect(hash, "out", d.Token, amount+stage.Dollar)
		d.expect(hash, "in", d.market.Goods, d.balance(d.market.Goods)-before)
	case 3:
		d.expect(d.Must(d.other, stage.Transfer(d.Token, d.wallet, amount)), "in", d.Token, amount)
	case 4:
		d.expect(d.Must(d.other, stage.Call{To: d.wallet, Value: amount}), "in", ether, amount)
	case 5:
		d.expect(d.Must(d.other, paying(amount, stage.To(d.Stranger, "passOn(address)", d.wallet))),
			"in", ether, amount)
	case 6:
		d.expect(d.Must(d.other, paying(amount, stage.To(d.annuity, "pay()"))), "in", ether, amount)
	case 7:
		hash := d.Must(d.other, stage.To(d.Token, "transferFrom(address,address,uint256)", d.wallet, payee, amount))
		d.expect(hash, "out", d.Token, amount)
		d.taken = append(d.taken, hash.Hex())
	case 8:
		// Its own call pays it back, which leaves no log and no change.
		hash := d.act(paying(amount, stage.To(d.annuity, "pay()")))
		d.expect(hash, "out", ether, amount)
		d.expect(hash, "in", ether, amount)
	case 9:
		d.Send(d.owner, stage.Transfer(d.Token, payee, 1<<62)) // it reverts, and costs the owner a fee
	}
}

func (d *day) check(t *testing.T, b books) {
	t.Helper()
	w := b.Wallets[0]
	var listed, taken []string
	for _, m := range w.Movements {
		if m.Direction != "fee" {
			listed = append(listed, fmt.Sprint(m.TxHash, " ", m.Direction, " ", m.Asset, " ", m.Amount))
		}
		if m.Verdict == "taken" {
			taken = append(taken, m.TxHash)
		}
	}
	slices.Sort(listed)
	if !slices.Equal(listed, slices.Sorted(slices.Values(d.staged))) || !slices.Equal(taken, d.taken) {
		t.Errorf("listed\n%s\nwith %v taken, and staged\n%s", strings.Join(listed, "\n"), taken,
			strings.Join(d.staged, "\n"))
	}
	number := func(text string) *big.Int {
		n, _ := new(big.Int).SetString(text, 10)
		return n
	}
	for _, a := range w.Assets {
		closing := new(big.Int)
		if a.Asset == "native" {
			d.Do(rpc.GetBalance(closing, d.wallet, rpc.Latest))
		} else {
			closing.SetUint64(d.balance(common.HexToAddress(a.Asset)))
		}
		sum := new(big.Int).Add(number(*a.Opening), number(a.In))
		sum.Sub(sum, number(a.Out)).Sub(sum, number(a.Fees))
		if *a.Unexplained != "0" || *a.Closing != closing.String() || sum.Cmp(closing) != 0 {
			t.Errorf("%s closes with %s, of which %s is unexplained, and the chain has %s", a.Symbol, *a.Closing,
				*a.Unexplained, closing)
		}
	}
	if len(w.Gaps) > 0 || len(w.Assets) < 2 {
		t.Errorf("%d assets, with gaps %v", len(w.Assets), w.Gaps)
	}
}

func TestRandomDaysBalanceToTheWei(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	proxy := testkit.NewProxy(t, w.Node.URL())
	for seed := range uint64(6) {
		d := newDay(w, seed)
		for _, kind := range slices.Concat(d.random.Perm(kindsOfMovement), d.random.Perm(kindsOfMovement)[:5]) {
			d.move(kind)
		}
		testkit.Must(t, w.Err())
		o := harness.NewOperator(t)
		proxy.Set(testkit.Faults{})
		if seed >= 3 {
			// With logs capped, the balances must lead to everything. The operator has named the token.
			proxy.Set(testkit.Limited(0, 1))
			o = o.With("RECKON_METERED=1",
				"RECKON_CONFIG="+o.File("c.toml", fmt.Sprintf("[prices]\ndollar_tokens = [%q]", w.Token)))
		}
		b, _ := statementOf(t, o, d.wallet.Hex(), "--rpc", proxy.URL, "--from-block", fmt.Sprint(d.from))
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { d.check(t, b) })
	}
}

func TestADayOnAFreePlan(t *testing.T) {
	t.Parallel()
	w, _ := testkit.WorldAt(t, 8453, time.Now().Add(-25*time.Hour).Truncate(time.Second))
	d := newDay(w, 0)
	w.Clock = time.Now().Add(-23 * time.Hour).Truncate(time.Second)
	for i := 0; len(d.staged) < 20; i++ {
		// rpclab's filler blocks have no state of their own to replay on.
		d.move([]int{0, 1, 2, 3, 4, 5, 7, 9}[i%8])
		w.Clock = w.Clock.Add(time.Hour - time.Duration(i)*17*time.Second)
	}
	testkit.Must(t, w.Err())
	free := &harness.Day{World: w}
	b, _ := statementOf(t, free.Operator(t), d.wallet.Hex(), "--rpc", free.Provider(t, "-provider", "alchemy-free"))
	d.check(t, b)
	t.Log(b.RPCCalls, "calls for", len(d.staged), "movements")
	if b.RPCCalls > 1200 {
		t.Errorf("it took %d calls", b.RPCCalls)
	}
}

func TestYieldAndSpamRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent := w.Wallet("agent")
	savings := w.Deploy(stage.Deployer, contracts.Named("Savings").Creation, "()")
	bait := w.NewToken("claim.example", false)
	w.Must(stage.Rival, stage.To(savings, "mint(address,uint256)", agent.Address, 1000*stage.Dollar))
	w.Must(stage.Rival, stage.To(bait, "mint(address,uint256)", agent.Address, 5))
	// A stranger's contract says that the wallet paid, as address poisoners do.
	topics := []any{abi.TransferTopic, abi.AddressTopic(agent.Address), abi.AddressTopic(stage.Rival.Address)}
	w.Must(stage.Rival,
		stage.To(w.Stranger, "imitate(bytes32[],bytes)", topics, common.BigToHash(big.NewInt(77)).Bytes()))
	w.Must(stage.Rival,
		stage.To(w.Token, "transferFrom(address,address,uint256)", agent.Address, stage.Rival.Address, 0))
	rent := stage.Line{Agent: agent.Address, Action: "=pay rent 12", Status: "success"}
	rent.TxHash = w.Must(agent, stage.Transfer(w.Token, w.Stranger, 5*stage.Dollar))
	for range 40 {
		w.Mine()
	}
	o := harness.NewOperator(t)
	o = o.With("RECKON_CONFIG=" + o.File("c.toml", fmt.Sprintf("[prices]\ndollar_tokens = [%q]", w.Token)))
	args := []string{testkit.Record(t, rent), "--rpc", w.Node.URL(), "--from-block", "1"}
	b, code := statementOf(t, o, args...)
	got := b.Wallets[0]
	for _, a := range got.Assets {
		if a.Rebases != (a.Symbol == "SAVE") || *a.Unexplained != "0" {
			t.Errorf("%+v", a)
		}
	}
	if code != 0 || len(got.Spam) != 2 || len(got.Risks) > 0 {
		t.Errorf("exit %d, with spam %v and risks %v", code, got.Spam, got.Risks)
	}
	if !slices.Contains(got.Actions, total{"=pay rent", -5}) {
		t.Errorf("by action: %+v", got.Actions)
	}
	harness.WantText(t, o.Exits(0, append([]string{"statement"}, args...)...), "balance to the wei",
		"SAVE rebases", "2 spam tokens")

	rows, err := csv.NewReader(
		strings.NewReader(o.Exits(0, append([]string{"statement", "--csv"}, args...)...))).ReadAll()
	testkit.Must(t, err)
	isRent := func(row []string) bool {
		return row[5] == "out" && row[7] == "-5" && row[8] == "-5.00" && row[15] == "'=pay rent 12"
	}
	if !slices.ContainsFunc(rows, isRent) {
		t.Errorf("the rent is not in %v", rows)
	}
}

func TestWithoutOldStateItKeepsBalancesFromNow(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	d, proxy, o := newDay(w, 0), testkit.NewProxy(t, w.Node.URL()), harness.NewOperator(t)
	pruned := func() (books, int) {
		var head uint64
		w.Do(rpc.NewCall(&head, "eth_blockNumber"))
		proxy.Set(testkit.Limited(head, 10_000))
		return statementOf(t, o, d.wallet.Hex(), "--rpc", proxy.URL, "--from-block", fmt.Sprint(d.from))
	}
	d.move(3)
	d.move(3)
	for range 70 {
		w.Mine() // so that the store knows the chain again
	}
	first, code := pruned()
	a := first.Wallets[0].Assets[1]
	if code != 3 || a.Opening != nil || a.Unexplained != nil || len(first.Wallets[0].Movements) != 2 {
		t.Errorf("exit %d, with %+v", code, first)
	}
	d.move(3)
	w.Mine()
	second, _ := pruned()
	if got := second.Wallets[0]; len(got.Gaps) != 1 || len(got.Movements) != 3 || *got.Assets[1].Unexplained != "0" {
		t.Errorf("got %+v", got)
	}

	// A period that begins a little after the last one ended reaches back to it.
	d.move(3)
	for range 5 {
		w.Mine()
	}
	d.from = second.Wallets[0].Blocks.To + 3
	next, _ := pruned()
	got := next.Wallets[0]
	if got.Blocks.From != d.from-2 || len(got.Gaps) > 0 || len(got.Movements) != 1 ||
		*got.Assets[1].Unexplained != "0" {
		t.Errorf("got %+v", got)
	}

	// Ether that only the lost state could have placed is unexplained, and said to be.
	d.move(6)
	w.Mine()
	third, code := pruned()
	if a := third.Wallets[0].Assets[0]; code != 3 || *a.Unexplained == "0" {
		t.Errorf("exit %d, with %+v", code, a)
	}
}

func TestTheTheftOfATokenThatWasBought(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	market := s.OwnPool(s.NewMarket())
	s.Admit(market, s.agent)
	s.Must(s.agent, stage.Approve(market.Goods, s.thief.Address, 500))
	var from uint64
	s.Do(rpc.NewCall(&from, "eth_blockNumber"))
	s.Must(s.agent, market.Buy(500*stage.Dollar, 0))
	theft := s.Must(s.thief,
		stage.To(market.Goods, "transferFrom(address,address,uint256)", s.agent.Address, s.thief.Address, 500))
	for range 70 {
		s.Mine()
	}
	proxy := testkit.NewProxy(t, s.Node.URL())
	proxy.Set(testkit.Limited(0, 1))
	o := harness.NewOperator(t).With("RECKON_METERED=1")
	out := o.Exits(1, "statement", s.agent.Address.Hex(), "--rpc", proxy.URL, "--from-block", fmt.Sprint(from+1))
	harness.WantText(t, out, "0.0005 GEM left the wallet", theft.Hex())
}
