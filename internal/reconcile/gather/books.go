package gather

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"math/bits"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/evm/views"
	"github.com/reckon/reckon/internal/reconcile/statement"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// This file gathers a statement's books. It posts the transactions that are known, and then bisects the wallet's
// balances for the blocks in which they differ from what is posted. books_block.go explains such a block,
// and books_cover.go has what balances cannot lead to.

// A BooksQuery asks for one wallet's books.
type BooksQuery struct {
	Wallet common.Address
	Span   chains.Span
	// Known has the block of each transaction that may have moved its money. Each spares a search.
	Known map[common.Hash]uint64
	// Tokens are those that the operator or the record names.
	Tokens []common.Address
	// Kept are the holdings that earlier statements closed with, oldest first. One stands in for state that is gone.
	Kept []KeptHoldings
}

// KeptHoldings are a wallet's after a block.
type KeptHoldings struct {
	Block chains.Header
	statement.Holdings
}

// A bookkeeper answers one query on one endpoint.
type bookkeeper struct {
	*Session
	statement.Books
	gatherer *Gatherer
	posted   map[common.Hash]bool
	// tokens are those whose balances are read.
	tokens []common.Address
	// searched has the blocks whose every transfer is posted, and unexplained what was left over in some of them.
	searched    map[uint64]bool
	unexplained map[uint64]effects.Balances
	// logged are the spans whose transfers were all found by their logs.
	logged []chains.Span
	// read has the holdings after each block that has been read, for the present tokens.
	read map[uint64]statement.Holdings
	// rounds counts the bisections.
	rounds int
}

const (
	// maxTracked bounds the tokens whose balances one call reads.
	maxTracked = 100
	// atOnce bounds the blocks that one bisection looks for. A token that yields changes in every block.
	atOnce = 24
	// maxMetered bounds the blocks that are found by bisection where calls cost money. Each takes about 25.
	maxMetered = 100
)

// Books gathers on the preferred endpoint. It also returns the header of the last block.
func (g *Gatherer) Books(ctx context.Context, q BooksQuery) (*statement.Books, chains.Header, error) {
	s := g.Primary()
	b := &bookkeeper{Session: s, gatherer: g, posted: map[common.Hash]bool{}, searched: map[uint64]bool{}}
	b.unexplained = map[uint64]effects.Balances{}
	b.Books = statement.Books{ChainID: s.Tip.ChainID, Wallet: q.Wallet, Span: q.Span, Named: s.watchedTokens(q.Tokens)}
	b.Span.From = max(b.Span.From, 1)
	if err := b.keep(ctx, q); err != nil {
		return nil, chains.Header{}, fmt.Errorf("%s: %w", s.Client.Name(), err)
	}
	headers, err := s.fetchHeaders(ctx, []uint64{b.Span.To}, false)
	last := cmp.Or(headers[b.Span.To], &chains.Header{})
	b.From = s.TimeOf(ctx, b.Span.From)
	b.To = last.Time()
	b.WeiUSD = b.coinPrice(ctx)
	return &b.Books, *last, err
}

func (b *bookkeeper) keep(ctx context.Context, q BooksQuery) error {
	if err := b.postKnown(ctx, q.Known); err != nil {
		return err
	}
	// Some endpoints search only the logs of tokens that are named.
	if err := b.readEnds(ctx); err != nil {
		return err
	}
	if err := b.postByLogs(ctx, b.Span, b.budget()); err != nil {
		return err
	}
	for {
		if err := b.readEnds(ctx); err != nil {
			return err
		}
		if b.Closing.Deposit == nil {
			b.addGap(b.Span, "the endpoint does not read balances")
			return b.postAtAnyCost(ctx, b.Span)
		}
		if len(b.searched) >= maxMetered && b.Client.Metered() && !b.thorough {
			searched := show.Count(len(b.searched), "block")
			b.addGap(b.Span, "the search stopped after "+searched+" to save calls; --thorough goes on")
			return b.postAtAnyCost(ctx, b.Span)
		}
		found, err := b.findChanges(ctx)
		if err != nil {
			return err
		}
		if len(found.changed) == 0 {
			return errors.Join(b.coverWithoutState(ctx, found.noState, q), b.coverShrinking(ctx))
		}
		for _, block := range found.changed {
			if err := b.explain(ctx, block); err != nil {
				return err
			}
		}
	}
}

func (b *bookkeeper) postKnown(ctx context.Context, known map[common.Hash]uint64) error {
	hashes := slices.SortedFunc(maps.Keys(known), common.Hash.Cmp)
	return b.post(ctx, where(hashes, func(hash common.Hash) bool { return b.Span.Has(known[hash]) }))
}

// post reads the transactions that are not posted yet, and keeps those of the span.
func (b *bookkeeper) post(ctx context.Context, hashes []common.Hash) error {
	var questions []Question
	for _, hash := range hashes {
		if !b.posted[hash] {
			b.posted[hash] = true
			e := &reconcile.Execution{Agent: b.Wallet, TxHash: hash, Status: reconcile.StatusSuccess}
			questions = append(questions, Question{Execution: e, WithTx: true, Unstored: true})
		}
	}
	policy := b.policy
	policy.Strict = false
	for chunk := range slices.Chunk(questions, chunkSize) {
		items := b.gatherer.fetch(ctx, b.Session, chunk, patiently)
		if err := allMined(items); err != nil {
			return err
		}
		for _, it := range where(items, func(it *item) bool { return b.Span.Has(it.ev.Receipt.BlockNumber) }) {
			r := reconcile.Judge(it.Execution, it.ev, policy)
			b.Postings = append(b.Postings, statement.Post(b.Wallet, it.ev, &r, policy.Trust.KnownEntryPoints()))
		}
	}
	return nil
}

// postByLogs posts the transfers of a span, as far as so many queries for each filter reach.
func (b *bookkeeper) postByLogs(ctx context.Context, span chains.Span, budget int) error {
	wallet, transfer := []common.Hash{abi.AddressTopic(b.Wallet)}, []common.Hash{abi.TransferTopic}
	var refused []Gap
	for _, topics := range [][][]common.Hash{
		{transfer, wallet},
		{slices.Concat(transfer, effects.MultiTokenTopics), nil, wallet},
		{effects.MultiTokenTopics, nil, nil, wallet},
	} {
		// The first query may be what shows the endpoint's limits.
		if limit := b.Client.LogRange(); limit > 0 && span.Len() > limit*uint64(budget) {
			return nil
		}
		filter := chains.Filter{Topics: topics}
		if b.Client.LogsNeedAddress() {
			filter.Addresses = slices.Concat(b.Named, b.tokens)
		}
		matches, gaps, err := b.logs(ctx, []chains.Filter{filter}, span, budget)
		if err != nil {
			return err
		}
		refused = append(refused, gaps...)
		if err := b.post(ctx, hashesOf(matches)); err != nil {
			return err
		}
	}
	covered := []chains.Span{span}
	for _, gap := range refused {
		covered = chains.Without(covered, gap.Span)
	}
	b.logged = append(b.logged, covered...)
	return nil
}

// unlogged is the part of a span whose logs have not been searched.
func (b *bookkeeper) unlogged(span chains.Span) []chains.Span {
	rest := []chains.Span{span}
	for _, done := range b.logged {
		rest = chains.Without(rest, done)
	}
	return rest
}

func (b *bookkeeper) addGap(span chains.Span, reason string) {
	b.Gaps = append(b.Gaps, statement.Gap{Span: span, Reason: reason})
}

// readEnds reads the opening and the closing balances, again if the postings have brought new tokens.
func (b *bookkeeper) readEnds(ctx context.Context) error {
	unnamed := where(b.Moved(), func(t common.Address) bool { return !slices.Contains(b.Named, t) })
	tokens := slices.Concat(b.Named, unnamed)
	b.Tokens = b.tokenNames(ctx, slices.Concat(tokens, b.collections()))
	// Where there are too many, spam gives way first.
	tokens = slices.Concat(slices.DeleteFunc(slices.Clone(tokens), b.IsSpam), where(tokens, b.IsSpam))
	tokens = slices.SortedFunc(slices.Values(tokens[:min(len(tokens), maxTracked)]), common.Address.Cmp)
	if b.read == nil || !slices.Equal(tokens, b.tokens) {
		b.tokens = tokens
		b.read = map[uint64]statement.Holdings{}
		if b.Client.LogsNeedAddress() {
			b.logged = nil
		}
	}
	err := b.readHoldingsAt(ctx, b.Span.From-1, b.Span.To)
	b.Opening, b.Closing = b.read[b.Span.From-1], b.read[b.Span.To]
	return err
}

func (b *bookkeeper) collections() (list []common.Address) {
	for _, p := range b.Postings {
		for _, e := range p.Transfers {
			if e.TokenID != nil {
				list = append(list, e.Asset)
			}
		}
	}
	return list
}

// holdingsCall reads all balances after a block.
// take keeps them, and reports false if the endpoint does not run such code.
func (b *bookkeeper) holdingsCall(block uint64) (call *rpc.Call, take func() bool) {
	list := b.depositViews(b.Wallet)
	deposits := len(list)
	for _, token := range b.tokens {
		list = append(list, chains.View{To: token, Data: abi.BalanceOf.Encode(b.Wallet)})
	}
	var result hexutil.Bytes
	call = rpc.Simulate(&result, rpc.Message{Create: true, Data: views.Balances(b.Wallet, list)}, rpc.At(block))
	return call, func() bool {
		if len(result) != (views.ReaderHead+len(list))*common.HashLength {
			return false
		}
		word := func(i int) *big.Int { return new(big.Int).SetBytes(result[i*common.HashLength:][:common.HashLength]) }
		h := statement.Holdings{Balances: map[common.Address]*big.Int{effects.Native: word(1)}, Deposit: new(big.Int)}
		for i := range deposits {
			h.Deposit.Add(h.Deposit, word(views.ReaderHead+i))
		}
		for i, token := range b.tokens {
			h.Balances[token] = word(views.ReaderHead + deposits + i)
		}
		b.read[block] = h
		return true
	}
}

// readHoldingsAt leaves out the blocks whose state is gone.
func (b *bookkeeper) readHoldingsAt(ctx context.Context, blocks ...uint64) error {
	var calls []*rpc.Call
	var takes []func() bool
	for _, block := range blocks {
		if _, done := b.read[block]; !done {
			call, take := b.holdingsCall(block)
			calls = append(calls, call)
			takes = append(takes, take)
		}
	}
	b.Client.Do(ctx, calls...)
	for _, take := range takes {
		take()
	}
	return rpc.Outage(calls...)
}

// watched lists the assets that must balance block by block.
func (b *bookkeeper) watched() []common.Address {
	tokens := where(b.tokens, func(t common.Address) bool { return !slices.Contains(b.Drifting, t) && !b.IsSpam(t) })
	return append(tokens, effects.Native)
}

// unposted is what the wallet holds after a block that has been read, less all that is accounted for up to there.
// It stays the same for as long as nothing is missed.
func (b *bookkeeper) unposted(block uint64, assets []common.Address) effects.Balances {
	rest, booked := effects.Balances{}, b.Booked(0, block)
	for _, asset := range assets {
		rest.Add(asset, new(big.Int).Sub(b.read[block].Of(asset), booked.Of(asset)))
		for at, left := range b.unexplained {
			if at <= block {
				rest.Add(asset, new(big.Int).Neg(left.Of(asset)))
			}
		}
	}
	return rest
}

// findChanges bisects for blocks in which something moved that is not posted.
func (b *bookkeeper) findChanges(ctx context.Context) (bisection, error) {
	assets := b.watched()
	value := func(block uint64) int64 {
		var text bytes.Buffer
		rest := b.unposted(block, assets)
		for _, asset := range assets {
			fmt.Fprintln(&text, rest.Of(asset))
		}
		return nonNegative(binary.BigEndian.Uint64(crypto.Keccak256(text.Bytes())))
	}
	b.rounds++
	name := fmt.Sprint("books ", b.Wallet, " ", b.rounds)
	c := &counter{name: name, call: func(block uint64) (*rpc.Call, func() int64) {
		call, take := b.holdingsCall(block)
		return call, func() int64 {
			if !take() {
				return unreadable
			}
			return value(block)
		}
	}}
	for block := range b.read {
		b.takeReadings(map[string]int64{c.name: value(block)}, block)
	}
	// Ether that left no log most likely moved in a transaction that is known.
	for _, p := range b.Postings {
		if p.MayMoveEther && !b.searched[p.Block] {
			c.known = append(c.known, p.Block)
		}
	}
	opened, closing := map[int]int{}, value(b.Span.To)
	return b.bisect(ctx, []*counter{c}, b.Span, func(v interval) bool {
		width := bits.Len64(v.span().Len())
		// The last change is always followed, so that each bisection finds at least one.
		if v.lo.value == v.hi.value || (opened[width] >= atOnce && v.hi.value != closing) {
			return false
		}
		opened[width]++
		return true
	})
}

func (b *bookkeeper) coinPrice(ctx context.Context) float64 {
	chain := chains.Known(b.ChainID)
	if chain.PricePool == (chains.Pool{}) {
		return 0
	}
	var answer hexutil.Bytes
	view := chain.PriceView()
	b.Client.Do(ctx, rpc.Simulate(&answer, rpc.Message{To: view.To, Data: view.Data}, rpc.At(b.Span.To)).Optional())
	return chain.PriceIn(answer)
}
