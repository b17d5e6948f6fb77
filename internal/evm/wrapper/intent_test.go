package wrapper_test

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/wrapper"
)

var (
	goods         = common.Address{0x60}
	feeTaker      = common.Address{0xfe}
	weth          = chains.Known(chainID).Wrapped
	exchangeProxy = common.HexToAddress("0xDef1C0ded9bec7F1a1670819833240f027b25EfF")
	opaque        = stage.Call{To: stranger, Data: []byte{1, 2, 3, 4}}
)

func word(n int64) []byte { return common.BigToHash(big.NewInt(n)).Bytes() }

func moved(asset, from, to common.Address, amount int64) chains.Log {
	return log(asset, "Transfer(address,address,uint256)", word(amount), abi.AddressTopic(from), abi.AddressTopic(to))
}

func trusting() wrapper.Env {
	e := env()
	e.TrustsAsset = func(asset common.Address) bool { return asset == token }
	return e
}

// orders writes each of the agent's actions as its route, its logs' places, and what it traded.
func orders(tree *wrapper.Tree) string {
	names := map[common.Address]string{token: "token", goods: "goods", nobody: "ether", agent: "agent", payee: "payee"}
	var parts []string
	for a := range tree.Root.All() {
		if a.Actor != agent || a == tree.Root {
			continue
		}
		part := a.Via
		if a.Proof.Strength != wrapper.Proven {
			part += "?"
		}
		for _, l := range a.Logs {
			part += fmt.Sprint(" ", l.Index)
		}
		if f := a.Fill; f != nil && f.SoldAmount != nil {
			part += fmt.Sprintf(": %s %s", f.SoldAmount, names[f.Sold])
		}
		if f := a.Fill; f != nil && f.BoughtAmount != nil {
			part += fmt.Sprintf(" for %s %s to %s", f.BoughtAmount, names[f.Bought], names[f.Receiver])
		}
		if a.Shared {
			part += ", shared"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func trade(o stage.CoWOrder) chains.Log {
	data := abi.NewTypes("(address,address,uint256,uint256,uint256,bytes)").
		Encode(o.Sell, o.Buy, o.SellAmount, o.BuyAmount, 0, common.FromHex(o.UID()))
	const signature = "Trade(address,address,address,uint256,uint256,uint256,bytes)"
	return log(stage.CoW, signature, data, abi.AddressTopic(o.Owner.Address))
}

// limitOrder sells 5 tokens at 1inch, and returns calldata that holds it at an odd byte, with its event.
func limitOrder(receiver, wanted common.Address, traits ...uint) (stage.Call, chains.Log) {
	bits := new(big.Int)
	for _, trait := range traits {
		bits.SetBit(bits, int(trait), 1)
	}
	fields := []any{big.NewInt(1), agent, receiver, token, wanted, big.NewInt(5), big.NewInt(7), bits}
	domain := abi.Domain{Name: "1inch Aggregation Router", Version: "6", ChainID: chainID, Contract: stage.OneInch}
	hash := domain.Digest(abi.HashStruct("Order(uint256 salt,address maker,address receiver,address makerAsset,"+
		"address takerAsset,uint256 makingAmount,uint256 takingAmount,uint256 makerTraits)", fields...))
	order := abi.NewTypes("(uint256,address,address,address,address,uint256,uint256,uint256)").Encode(fields...)
	call := stage.Call{To: stranger, Data: slices.Concat(make([]byte, 7), order)}
	return call, log(stage.OneInch, "OrderFilled(bytes32,uint256)", slices.Concat(hash[:], word(0)))
}

func TestWhatAnOrderTakesFromItsBatch(t *testing.T) {
	signing := &stage.Stage{ChainID: chainID}
	order := func(owner stage.Wallet, buy, receiver common.Address) stage.CoWOrder {
		o := stage.Order{Owner: owner, Sell: token, SellAmount: 5, Buy: buy, BuyAmount: 7, Receiver: receiver}
		return signing.SignForCoW(o)
	}
	own := order(signer, goods, nobody)
	again := order(signer, goods, nobody)
	forEther := order(signer, stage.Ether, payee)
	neighbour := stage.NewWallet("neighbour")
	gift := order(neighbour, goods, agent)
	sold, bought := moved(token, agent, stage.CoW, 5), moved(goods, stage.CoW, agent, 7)
	wrapped := stage.Call{To: stranger, Data: append([]byte{9}, stage.Settle(forEther).Data...)}

	fill := log(stage.Reactor, "Fill(bytes32,address,address,uint256)", word(0),
		ownHash, abi.AddressTopic(relayer), abi.AddressTopic(agent))
	given := moved(token, agent, relayer, 5)
	unwrap := func(by common.Address) chains.Log {
		return log(weth, "Withdrawal(address,uint256)", word(7), abi.AddressTopic(by))
	}
	withFee, withFeeFilled := limitOrder(feeTaker, goods, 251)
	inEther, inEtherFilled := limitOrder(nobody, weth, 247)

	metaTransaction := log(exchangeProxy, "MetaTransactionExecuted(bytes32,bytes4,address,address)",
		abi.NewTypes("(bytes32,address,address)").Encode(ownHash, agent, nobody), common.Hash{})
	transformed := log(exchangeProxy, "TransformedERC20(address,address,address,uint256,uint256)",
		abi.NewTypes("(address,address,uint256,uint256)").Encode(token, stage.Ether, 5, 7), abi.AddressTopic(agent))
	otc := log(exchangeProxy, "OtcOrderFilled(bytes32,address,address,address,address,uint128,uint128)",
		abi.NewTypes("(bytes32,address,address,address,address,uint128,uint128)").Encode(ownHash, relayer, agent,
			goods, token, 7, 5))
	permit := log(stage.Permit2, "Permit(address,address,address,uint160,uint48,uint48)", make([]byte, 96),
		abi.AddressTopic(agent), abi.AddressTopic(token), abi.AddressTopic(stranger))
	redeemed := log(stage.DelegationManager,
		"RedeemedDelegation(address,address,(address,address,bytes32,(address,bytes,bytes)[],uint256,bytes))", nil,
		abi.AddressTopic(agent), abi.AddressTopic(stranger))

	for _, c := range []struct {
		name string
		tx   tx
		want string
	}{
		{"a neighbour's order pays the agent too",
			relayed(stage.Settle(own, gift), trade(own), trade(gift), sold,
				moved(token, neighbour.Address, stage.CoW, 5), bought, bought),
			"cow 0 2 4: 5 token for 7 goods to agent"},
		{"two equal orders", relayed(stage.Settle(own, again), trade(own), trade(again), sold, sold, bought, bought),
			"cow 1 3 5: 5 token for 7 goods to agent; cow 0 2 4: 5 token for 7 goods to agent"},
		{"a token's tax", relayed(stage.Settle(own), trade(own), moved(token, agent, token, 1),
			moved(token, agent, stage.CoW, 4), bought),
			"cow 0 1 2 3: 5 token for 7 goods to agent"},
		{"a hook beside two orders",
			relayed(stage.Settle(own, again), trade(own), trade(again), sold, sold, bought, bought,
				moved(goods, agent, payee, 1)),
			"cow 1 3 5 6: 5 token for 7 goods to agent, shared; cow 0 2 4 6: 5 token for 7 goods to agent, shared"},
		{
			"ether, behind a solver's contract", relayed(wrapped, trade(forEther), sold),
			"cow 0 1: 5 token for 7 ether to payee",
		},
		{"ether, for nobody that can be seen", relayed(opaque, trade(forEther), sold), "cow 0 1: 5 token"},
		{"the agent's own settlement", sent(stage.Settle(own), trade(own), sold, bought), ""},

		{"a filler that first pays for its own trade",
			relayed(opaque, given, moved(goods, relayer, stranger, 2), moved(goods, relayer, agent, 7),
				moved(goods, relayer, feeTaker, 1), fill),
			"uniswapx 0 2 3 4: 5 token for 7 goods to agent"},
		{
			"a filler that pays ether", relayed(opaque, given, moved(weth, relayer, stranger, 2), unwrap(relayer),
				fill), "uniswapx 0 3: 5 token",
		},

		{"Fusion's fee", relayed(withFee, given, moved(goods, relayer, feeTaker, 7),
			moved(goods, feeTaker, stranger, 1),
			moved(goods, feeTaker, payee, 6), withFeeFilled), "1inch 0 3 4: 5 token for 6 goods to payee"},
		{"ether that the router unwrapped", relayed(inEther, given, unwrap(stage.OneInch), inEtherFilled),
			"1inch 0 2: 5 token for 7 ether to agent"},
		{"packed calldata", relayed(opaque, given, moved(goods, relayer, agent, 7), withFeeFilled),
			"1inch? 0 1 2: 5 token for 7 goods to agent"},
		{"packed calldata and a look-alike", relayed(opaque, moved(goods, agent, relayer, 5), withFeeFilled), ""},
		{
			"the agent's order beside another's fill",
			relayed(inEther, moved(goods, agent, relayer, 5), withFeeFilled), "",
		},

		{
			"a gasless trade for ether", relayed(opaque, given, transformed, metaTransaction),
			"0x 0 2: 5 token for 7 ether to agent",
		},
		{"a quote that the taker signed", relayed(opaque, given, moved(goods, relayer, agent, 7), otc),
			"0x 0 1 2: 5 token for 7 goods to agent"},
		{"a quote inside a gasless trade", relayed(opaque, given, otc, metaTransaction), "0x 0 2: 5 token"},

		{"a signed allowance, and its use", relayed(opaque, permit, given), "permit2 0 1"},
		{"an allowance that serves an order", relayed(inEther, permit, given, inEtherFilled), "1inch 1 2: 5 token"},
		{"the agent's own use of an allowance", sent(opaque, permit, given), ""},
		{"an authorization behind a facilitator's contract", relayed(opaque, moved(token, stranger, payee, 5),
			authorizationLog(), given),
			"eip-3009 1 2"},
		{
			"a chain of delegations behind a contract", relayed(opaque, given, redeemed, redeemed),
			"erc-7710 0 1, shared",
		},
	} {
		if got := orders(c.tx.unwrap(trusting())); got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOnlyATrustedTokenVouchesForASmartWallet(t *testing.T) {
	unsigned := relayed(authorized(stranger), authorizationLog())
	for want, e := range map[string]wrapper.Env{
		"eip-3009 by agent proven pays": trusting(), "eip-3009 by agent pays": env(),
	} {
		if got := outline(unsigned.unwrap(e)); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
	if got := outline(relayed(opaque, authorizationLog()).unwrap(env())); got != "" {
		t.Errorf("an unknown token's event gives %q", got)
	}
}

func TestASponsorsCallToAnEIP7702Wallet(t *testing.T) {
	execute, unknown := stage.Execute(agent, pay), stage.Call{To: agent, Data: opaque.Data}
	for _, c := range []struct {
		name string
		tx   tx
		lax  bool
		want string
	}{
		{"the wallet spent", relayed(execute, transferLog(agent, 5)), true, "eip-7702 by agent proven pays"},
		{"it has the function", relayed(execute), false, "eip-7702 by agent proven pays"},
		{"it takes anything", relayed(execute), true, "unknown-wrapper by agent indicated pays"},
		{"another call may have logged", relayed(stage.Aggregate(false, execute, opaque), transferLog(agent, 5)), true,
			"Multicall3 by Multicall3; unknown-wrapper by agent indicated pays"},
		{"it reverted", reverted(execute), false, "eip-7702 by agent indicated failed pays"},
		{"an unknown function that spends", relayed(unknown, transferLog(agent, 5)), false, "eip-7702 by agent proven"},
		{"an unknown function that does not", relayed(unknown), false, ""},
	} {
		e := env()
		e.State = state{delegated: true, lax: c.lax}
		if got := outline(c.tx.unwrap(e)); got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPermit2sOtherForms(t *testing.T) {
	const permitted = "TokenPermissions(address token,uint256 amount)"
	const members = "permitted,address spender,uint256 nonce,uint256 deadline"
	one, five := big.NewInt(1), big.NewInt(5)
	sign := func(typeText string, fields ...any) []byte {
		domain := abi.HashStruct("EIP712Domain(string name,uint256 chainId,address verifyingContract)",
			[]byte("Permit2"), big.NewInt(chainID), stage.Permit2)
		return signer.Sign(abi.Digest(domain, abi.HashStruct(typeText, fields...)))
	}
	limit := abi.HashStruct(permitted, token, big.NewInt(9))

	signature := sign("PermitBatchTransferFrom(TokenPermissions[] "+members+")"+permitted,
		slices.Concat(limit[:], limit[:]), relayer, one, one)
	batch := stage.To(stage.Permit2,
		"permitTransferFrom(((address,uint256)[],uint256,uint256),(address,uint256)[],address,bytes)",
		[]any{[]any{[]any{token, 9}, []any{token, 9}}, 1, 1}, []any{
			[]any{payee, five}, []any{stranger, 0},
		}, agent, signature)

	upTo := func(spender common.Address) stage.Call {
		const terms = "Witness(address to,address facilitator,uint256 validAfter)"
		signature := sign("PermitWitnessTransferFrom(TokenPermissions "+members+",Witness witness)"+permitted+terms,
			limit, spender, one, one, abi.HashStruct(terms, payee, relayer, one))
		compact := slices.Clone(signature[:64])
		compact[32] |= (signature[64] - 27) << 7
		const function = "settleWithPermit((uint256,uint256,bytes32,bytes32,uint8)," +
			"((address,uint256),uint256,uint256),uint256,address,(address,address,uint256),bytes)"
		return stage.To(contract, function, []any{0, 0, common.Hash{}, common.Hash{}, 0},
			[]any{[]any{token, 9}, 1, 1}, five, agent, []any{payee, relayer, 1}, compact)
	}
	for _, c := range []struct {
		name string
		tx   tx
		want string
	}{
		{"a batch", reverted(batch), "permit2 by agent proven failed pays"},
		{
			"a batch that another spender brings", tx{from: stranger, call: batch, reverted: true},
			"permit2 by agent failed pays",
		},
		{"up to an amount", relayed(upTo(contract), transferLog(agent, 5)), "permit2 by agent proven pays"},
		{"signed for another spender", relayed(upTo(stranger), transferLog(agent, 5)), "permit2 by agent pays"},
	} {
		if got := outline(c.tx.unwrap(env())); got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}
