package reconcile_test

import (
	"bytes"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

var (
	weth   = chains.Known(1).Wrapped
	dai    = common.HexToAddress("0x6b175474e89094c44da98b954eedeac495271d0f")
	router = common.Address{0xf6}
	pool   = common.Address{0xf7}
	named  = reconcile.Policy{Names: map[common.Address]string{
		payee: "bob", stranger: "eve", router: "router", pool: "pool", token: "vault",
	}}
	opaque = []byte{1, 2, 3, 4}
)

const (
	dollar = 1_000_000
	milli  = 1_000_000_000_000_000
)

func emit(emitter common.Address, signature string, data []byte, indexed ...common.Address) chains.Log {
	log := chains.Log{Address: emitter, Topics: []common.Hash{abi.Topic(signature)}, Data: data}
	for _, party := range indexed {
		log.Topics = append(log.Topics, abi.AddressTopic(party))
	}
	return log
}

func word(n int64) []byte { return common.BigToHash(big.NewInt(n)).Bytes() }

func wrap(by common.Address, wei int64) chains.Log {
	return emit(weth, "Deposit(address,uint256)", word(wei), by)
}

func unwrap(by common.Address, wei int64) chains.Log {
	return emit(weth, "Withdrawal(address,uint256)", word(wei), by)
}

func allowance(to common.Address, amount []byte) chains.Log {
	return emit(usdc, "Approval(address,address,uint256)", amount, agent, to)
}

func paying(ev *reconcile.Evidence) *reconcile.Evidence {
	ev.Tx.Value = big.NewInt(3 * milli)
	return ev
}

func throughRouter(logs ...chains.Log) *reconcile.Evidence {
	return mined(agent, router, opaque, logs...)
}

func TestOneLineSaysWhatItDid(t *testing.T) {
	const call = "; called router with 0x01020304"
	unlimited := common.MaxHash.Bytes()
	sell, buy := transfer(usdc, agent, pool, 600*dollar), transfer(dai, pool, agent, 599*milli)
	nft := func(from, to common.Address, id byte) chains.Log {
		return emit(token, "Transfer(address,address,uint256)", nil, from, to, common.Address{19: id})
	}
	for want, ev := range map[string]*reconcile.Evidence{
		"swapped 600 USDC for 0.599 DAI": throughRouter(sell, buy),
		"swapped 600 USDC for ~0.199 ETH": throughRouter(sell, transfer(weth, pool, router, 199*milli),
			unwrap(router, 199*milli)),
		"swapped 600 USDC for 0.198 ETH": throughRouter(sell, unwrap(router, 199*milli),
			transfer(nativeLogger, router, agent, 198*milli)),
		// The ether was only a hop.
		"swapped 600 USDC for 0.5 DAI": throughRouter(sell, unwrap(router, 199*milli),
			transfer(dai, pool, agent, 500*milli)),
		// What was not needed came back.
		"swapped 500 USDC for 0.599 DAI":        throughRouter(sell, buy, transfer(usdc, pool, agent, 100*dollar)),
		"swapped up to 0.003 ETH for 0.599 DAI": paying(throughRouter(wrap(router, 2*milli), buy)),
		"swapped 0.003 ETH for 0.599 DAI":       paying(throughRouter(wrap(router, 3*milli), buy)),
		"wrapped 0.003 ETH":                     paying(mined(agent, weth, opaque, wrap(agent, 3*milli))),
		"unwrapped 0.003 WETH":                  mined(agent, weth, opaque, unwrap(agent, 3*milli)),
		"gave 600 USDC for 0.001 DAI":           throughRouter(sell, transfer(dai, common.Address{}, agent, milli)),
		"gave 0.003 ETH for vault #7":           paying(throughRouter(nft(stranger, agent, 7))),
		"sent 2 NFTs to eve" + call:             throughRouter(nft(agent, stranger, 7), nft(agent, stranger, 8)),
		"received 0.599 DAI from pool" + call:   throughRouter(buy),
		"paid 2 recipients 3 USDC" + call: throughRouter(
			transfer(usdc, agent, payee, dollar), transfer(usdc, agent, stranger, 2*dollar)),

		"approved unlimited USDC for eve": mined(agent, usdc, abi.Approve.Encode(stranger, common.MaxHash.Big()),
			allowance(stranger, unlimited)),
		// A token logs what is left of an allowance as it is spent.
		"swapped 600 USDC for 0.4 DAI": throughRouter(allowance(router, word(77)), sell,
			transfer(dai, pool, agent, 400*milli)),
		"swapped 600 USDC for 0.599 DAI, and approved unlimited USDC for router": throughRouter(
			allowance(router, unlimited), sell, buy),
		"swapped 600 USDC for 0.599 DAI, and approved 900 USDC for router": mined(agent, router,
			slices.Concat(opaque, word(900*dollar)), allowance(router, word(900*dollar)), sell, buy),
		"approved all its vault NFTs for eve": throughRouter(
			emit(token, "ApprovalForAll(address,address,bool)", word(1), agent, stranger)),
		"gave ownership of vault to eve": throughRouter(
			emit(token, "OwnershipTransferred(address,address)", nil, agent, stranger)),

		// Neither a stranger's payment nor a transfer of nothing is what the agent did.
		"called router with 0x01020304": throughRouter(transfer(usdc, stranger, payee, 5),
			transfer(usdc, agent, stranger, 0)),
		"600 USDC left the wallet for pool": func() *reconcile.Evidence {
			ev := mined(stranger, router, opaque, sell)
			ev.Receipt.Logs = append(ev.Receipt.Logs, operation(entryPoint07, stranger, true))
			return ev
		}(),
	} {
		if r := judge(reported(reconcile.StatusSuccess, nil), ev, named); r.Actual != want {
			t.Errorf("got %q, want %q", r.Actual, want)
		}
	}
}

var entryPoint07 = common.HexToAddress("0x0000000071727De22E5E9d8BAf0edAc6f37da032")

func TestAClaimDoesNotHideAnApproval(t *testing.T) {
	ev := throughRouter(allowance(stranger, common.MaxHash.Bytes()), transfer(usdc, agent, payee, 5*dollar))
	r := judge(reported(reconcile.StatusSuccess, pays(usdc, 5*dollar)), ev, named)
	if r.Verdict != reconcile.Confirmed || r.Actual != "sent 5 USDC to bob, and approved unlimited USDC for eve" {
		t.Errorf("%s: %s", r.Verdict, r.Actual)
	}
}

func TestASwapAndAPaymentOfItsProceedsAreBothTold(t *testing.T) {
	batch := abi.NewFunc("executeBatch(address[],uint256[],bytes[])").Encode(
		[]any{router, dai}, []any{0, 0}, []any{opaque, abi.Transfer.Encode(payee, milli)})
	ev := mined(agent, agent, batch,
		transfer(usdc, agent, pool, dollar), transfer(dai, pool, agent, milli), transfer(dai, agent, payee, milli))
	r := judge(reported(reconcile.StatusSuccess, nil), ev, named)
	if r.Actual != "swapped 1 USDC for 0.001 DAI, and sent 0.001 DAI to bob" {
		t.Error(r.Actual)
	}
}

func TestEffectsAreUnnetted(t *testing.T) {
	ev := throughRouter(transfer(usdc, agent, pool, 6), transfer(usdc, pool, stranger, 5),
		transfer(usdc, pool, agent, 1),
		transfer(dai, agent, stranger, 0))
	var got []string
	for _, e := range judge(reported(reconcile.StatusSuccess, nil), ev, named).Effects {
		got = append(got, strings.Join(strings.Fields(e.Kind+" "+e.Amount+" "+e.Mark), " "))
	}
	if want := []string{"transfer 6", "transfer 1", "transfer 0 zero-value", "call"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// withSymbol judges a transfer of a token that calls itself so.
func withSymbol(symbol string) reconcile.Result {
	e := reported(reconcile.StatusSuccess, nil)
	ev := mined(agent, token, abi.Transfer.Encode(payee, 5), transfer(token, agent, payee, 5))
	ev.Answers = map[string]reconcile.Answer{}
	for _, q := range reconcile.Needs(e, ev, named).Queries {
		answer := reconcile.Answer{Data: word(0)}
		if bytes.Equal(q.Data, abi.Symbol.Selector) {
			answer.Data = abi.NewTypes("(string)").Encode(symbol)
		}
		ev.Answers[q.Key()] = answer
	}
	return reconcile.Judge(e, ev, named)
}

func TestALookAlikeIsNeverTheRealToken(t *testing.T) {
	for symbol, imitates := range map[string]string{
		"USDC": "USDC", "usdc": "USDC", "U\u0405D\u0421": "USDC", "US\u200bDC": "USDC", "ÚSDC": "USDC",
		"U S D T": "USDT",
		"ＵＳＤＣ":    "USDC", "\u0415TH": "ETH", "aUSDC": "", "USDe": "", "rETH": "", "币安人生": "",
	} {
		r := withSymbol(symbol)
		want, wantMark := "sent 5 "+symbol+" to bob", ""
		if imitates != "" {
			want, wantMark = "sent 5 look-alike "+imitates+" (0xe500…0000) to bob", "look-alike"
		}
		if r.Actual != want || r.Effects[0].Text != want || r.Effects[0].Mark != wantMark {
			t.Errorf("%q: %s, with %+v", symbol, r.Actual, r.Effects)
		}
	}
}

func TestWhatWasExpectedOut(t *testing.T) {
	sell := transfer(usdc, agent, pool, 600*dollar)
	ownContract := throughRouter(transfer(usdc, router, pool, 600*dollar), transfer(dai, pool, router, milli))
	for name, c := range map[string]struct {
		asset           common.Address
		ev              *reconcile.Evidence
		want, shortfall string
	}{
		"all": {dai, throughRouter(sell, transfer(dai, pool, agent, 2*milli)), "confirmed", ""},
		"half": {
			dai, throughRouter(sell, transfer(dai, pool, agent, milli)), "confirmed", "0.001 DAI, 50.0% short",
		},
		"none":                  {dai, throughRouter(sell), "contradicted", ""},
		"a transfer of nothing": {dai, throughRouter(sell, transfer(dai, pool, agent, 0)), "contradicted", ""},
		"another token":         {dai, throughRouter(sell, transfer(token, pool, agent, milli)), "contradicted", ""},
		"paid to a stranger":    {dai, throughRouter(sell, transfer(dai, pool, stranger, milli)), "contradicted", ""},
		"by its own contract":   {dai, ownContract, "confirmed", "0.001 DAI, 50.0% short"},
		"ether, unwrapped":      {common.Address{}, throughRouter(sell, unwrap(router, 2*milli)), "confirmed", ""},
		"ether, as WETH": {
			common.Address{}, throughRouter(sell, transfer(weth, pool, agent, 2*milli)), "confirmed", "",
		},
		"ether, with no replay": {common.Address{}, throughRouter(sell), "unverifiable", ""},
	} {
		e := reported(reconcile.StatusSuccess, nil)
		e.ExpectedOut = &reconcile.Quote{Asset: c.asset, Amount: big.NewInt(2 * milli)}
		r := judge(e, c.ev, named)
		if string(r.Verdict) != c.want || r.Shortfall != c.shortfall || r.Landing != reconcile.LandedYes {
			t.Errorf("%s: %s, %q, landed %s: %s", name, r.Verdict, r.Shortfall, r.Landing, r.Reason)
		}
		// The receipt alone must never give a kinder verdict.
		alone := &reconcile.Evidence{ChainID: 1, Receipt: c.ev.Receipt}
		if got := reconcile.Judge(e, alone, named).Verdict; got != r.Verdict && got != reconcile.Unchecked {
			t.Errorf("%s is %s by its receipt", name, got)
		}
		e.Status = reconcile.StatusFailure
		if got := judge(e, c.ev, named).Verdict; got != reconcile.FalseNegative {
			t.Errorf("%s, reported as a failure, is %s", name, got)
		}
	}
}
