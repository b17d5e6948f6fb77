package gather

import (
	"context"
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/evm/views"
	"github.com/reckon/reckon/internal/reconcile/risk"
	"github.com/reckon/reckon/reconcile"
)

// This file reads how a wallet stands now, for its risks.

// maxViews is how many views fit into one call's code.
const maxViews = 150

// delegationSize is the length of the code that EIP-7702 gives an account.
const delegationSize = 23

// Standing takes one call for a contract with no grants, and up to three more for an account that has a key.
func (s *Session) Standing(ctx context.Context, x *risk.Exposure) (*risk.State, error) {
	state := &risk.State{Head: s.Tip.Head, Views: map[string][]byte{}}
	codeSize, err := s.readHoldings(ctx, x, state)
	if err != nil {
		return nil, err
	}
	if codeSize == delegationSize {
		var code hexutil.Bytes
		call := rpc.GetCode(&code, x.Wallet, rpc.Latest)
		s.Client.Do(ctx, call)
		if call.Err != nil {
			return nil, call.Err
		}
		state.Code = clip(code, codeKept+1)
	}
	if codeSize == 0 || codeSize == delegationSize {
		if err := s.readNonces(ctx, x, state); err != nil {
			return nil, err
		}
	}
	var parties, tokens []common.Address
	for _, g := range x.Live(state) {
		parties = append(parties, g.Party)
		if g.IsToken() {
			tokens = append(tokens, g.Asset)
		}
	}
	state.HasCode = s.haveCode(ctx, parties)
	state.Tokens = s.tokenNames(ctx, slices.Concat(tokens, s.watchedTokens(s.tokens)))
	for _, view := range s.balanceViews(x.Wallet) {
		if word, read := state.Views[risk.ViewKey(view)]; read {
			held := risk.Holding{Asset: view.To, Token: state.Tokens[view.To], Amount: new(big.Int).SetBytes(word)}
			state.Holdings = append(state.Holdings, held)
		}
	}
	return state, ctx.Err()
}

// readNonces also reads the mempool, if anything may wait there.
func (s *Session) readNonces(ctx context.Context, x *risk.Exposure, state *risk.State) error {
	pending := rpc.GetNonce(&state.PendingNonce, x.Wallet, rpc.Pending).Optional()
	s.Client.Do(ctx, pending)
	state.HasPendingNonce = pending.Err == nil
	if state.PendingNonce == 0 && len(x.Pending) == 0 {
		return nil
	}
	latest := rpc.GetNonce(&state.Nonce, x.Wallet, rpc.Latest)
	s.Client.Do(ctx, latest)
	if latest.Err != nil {
		return latest.Err
	}
	if len(x.Pending) == 0 && state.PendingNonce <= state.Nonce {
		return nil
	}
	return s.readMempool(ctx, x, state)
}

func (s *Session) depositViews(wallet common.Address) (list []chains.View) {
	for _, entryPoint := range s.policy.Trust.KnownEntryPoints() {
		list = append(list, chains.View{To: entryPoint, Data: abi.BalanceOf.Encode(wallet)})
	}
	return list
}

func (s *Session) balanceViews(wallet common.Address) (list []chains.View) {
	for _, token := range s.watchedTokens(s.tokens) {
		list = append(list, chains.View{To: token, Data: abi.BalanceOf.Encode(wallet)})
	}
	return list
}

// readHoldings reads the wallet's gas and its grants. Only Permit2's answers have more than a word, and so a call each.
func (s *Session) readHoldings(ctx context.Context, x *risk.Exposure, state *risk.State) (codeSize uint64, err error) {
	deposits := s.depositViews(x.Wallet)
	isPermit2 := func(v chains.View) bool { return v.To == effects.Permit2 }
	alone := where(x.Views(), isPermit2)
	together := slices.Concat(deposits, s.balanceViews(x.Wallet), slices.DeleteFunc(x.Views(), isPermit2))
	for chunk := range slices.Chunk(together, maxViews) {
		var result hexutil.Bytes
		call := rpc.Simulate(&result, rpc.Message{Create: true, Data: views.Balances(x.Wallet, chunk)}, rpc.Latest)
		s.Client.Do(ctx, call)
		if err := rpc.Outage(call); err != nil {
			return 0, err
		}
		words := slices.Collect(slices.Chunk(result, common.HashLength))
		if len(words) != views.ReaderHead+len(chunk) {
			alone = append(alone, chunk...) // the endpoint does not run such code
			continue
		}
		codeSize = new(big.Int).SetBytes(words[0]).Uint64()
		state.Gas = new(big.Int).SetBytes(words[1])
		for i, view := range chunk {
			state.Views[risk.ViewKey(view)] = words[views.ReaderHead+i]
		}
	}
	results := make([]hexutil.Bytes, len(alone))
	calls := make([]*rpc.Call, len(alone))
	for i, view := range alone {
		calls[i] = rpc.Simulate(&results[i], rpc.Message{To: view.To, Data: view.Data}, rpc.Latest)
	}
	var ether big.Int
	getEther := rpc.GetBalance(&ether, x.Wallet, rpc.Latest)
	if state.Gas == nil {
		codeSize = delegationSize // it is not known, so all is asked
		calls = append(calls, getEther)
	}
	s.Client.Do(ctx, calls...)
	for i, view := range alone {
		if err := calls[i].Err; err == nil || err.Kind == rpc.Reverted {
			state.Views[risk.ViewKey(view)] = results[i]
		}
	}
	if state.Gas == nil && getEther.Err == nil {
		state.Gas = &ether
	}
	if state.Gas != nil {
		coin := chains.Token{Symbol: chains.Known(x.ChainID).Coin, Decimals: chains.CoinDecimals}
		state.Holdings = []risk.Holding{{Token: coin, Amount: state.Gas}}
		for _, view := range deposits {
			state.Gas = new(big.Int).Add(state.Gas, new(big.Int).SetBytes(state.Views[risk.ViewKey(view)]))
		}
	}
	return codeSize, rpc.Outage(calls...)
}

// maxWaiting bounds the waiting transactions that are read. Only the first matters, and how many follow.
const maxWaiting = 20

// readMempool also asks for the node's own list, which few providers serve.
func (s *Session) readMempool(ctx context.Context, x *risk.Exposure, state *risk.State) error {
	var head struct {
		BaseFee *big.Int `json:"baseFeePerGas"`
	}
	var pool map[string]map[string]*chains.SignedTx
	getHead := rpc.NewCall(&head, "eth_getBlockByNumber", rpc.Latest, false)
	calls := []*rpc.Call{getHead, rpc.NewCall(&pool, "txpool_contentFrom", x.Wallet).Optional()}
	named := where(x.Pending, (*reconcile.Execution).HasHash)
	txs := make([]*chains.SignedTx, min(len(named), maxWaiting))
	for i := range txs {
		calls = append(calls, rpc.NewCall(&txs[i], "eth_getTransactionByHash", named[i].TxHash).Optional())
	}
	s.Client.Do(ctx, calls...)
	for _, byNonce := range pool {
		txs = slices.AppendSeq(txs, maps.Values(byNonce))
	}
	state.BaseFee = head.BaseFee
	state.Waiting = where(txs, func(tx *chains.SignedTx) bool { return tx != nil && tx.BlockHash == common.Hash{} })
	return rpc.Outage(getHead)
}

// lasting answers queries about contracts as they are now, from what the connection remembers if it can.
func (s *Session) lasting(ctx context.Context, queries []reconcile.Query) map[string]reconcile.Answer {
	it := &item{ev: &reconcile.Evidence{Receipt: &chains.Receipt{}}, missing: reconcile.Missing{Queries: queries}}
	s.answerByCalls(ctx, []*item{it})
	return it.ev.Answers
}

func (s *Session) haveCode(ctx context.Context, accounts []common.Address) map[common.Address]bool {
	var queries []reconcile.Query
	for _, account := range accounts {
		queries = append(queries, reconcile.Query{Code: true, To: account, Optional: true})
	}
	answers, has := s.lasting(ctx, queries), map[common.Address]bool{}
	for _, q := range queries {
		if answer := answers[q.Key()]; !answer.Refused {
			has[q.To] = len(answer.Data) > 0
		}
	}
	return has
}

// tokenNames has each token's own symbol and decimals, or the registry's. One with no decimals is in base units.
func (s *Session) tokenNames(ctx context.Context, tokens []common.Address) map[common.Address]chains.Token {
	known := chains.Known(s.Tip.ChainID).Tokens
	ask := func(token common.Address, f abi.Func) reconcile.Query {
		return reconcile.Query{To: token, Data: f.Selector, Optional: true}
	}
	var queries []reconcile.Query
	for _, token := range where(tokens, func(token common.Address) bool { return known[token].Symbol == "" }) {
		queries = append(queries, ask(token, abi.Decimals), ask(token, abi.Symbol))
	}
	answers := s.lasting(ctx, queries)
	result := func(token common.Address, f abi.Func) []byte {
		if answer := answers[ask(token, f).Key()]; !answer.Reverted {
			return answer.Data
		}
		return nil
	}
	names := map[common.Address]chains.Token{}
	for _, token := range tokens {
		name, isKnown := known[token]
		if !isKnown {
			_, name.Decimals, _ = abi.TokenName(token, result(token, abi.Decimals), nil)
			name.Symbol = abi.SymbolIn(result(token, abi.Symbol))
		}
		names[token] = name
	}
	return names
}
