package gather

import (
	"cmp"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// A Peer is an execution of the record, with what is known of it.
type Peer struct {
	Execution *reconcile.Execution
	// Result is from judging the execution alone, and nil until there is one.
	Result   *reconcile.Result
	Instance int64
	// Effect is the one that a search by claim took for it, or "".
	Effect string
	// Searched is set if a search found its transaction, which another execution may come to name.
	Searched bool
	// Busy is set while its evidence is being gathered or read from the store.
	Busy bool
}

// PeerOf is what a finding makes known.
func PeerOf(f Finding) Peer {
	route := f.Evidence.Route
	return Peer{
		Execution: f.Execution,
		Result:    f.Result,
		Instance:  f.Instance,
		Effect:    f.Evidence.Effect,
		Searched:  route != "" && route != reconcile.ByOwnHash,
	}
}

// Mined reports whether its transaction has been found in a block.
func (p *Peer) Mined() bool { return p.Result != nil && p.Result.Landed != common.Hash{} }

// Unchecked reports whether it has no verdict.
func (p *Peer) Unchecked() bool { return p.Result == nil || p.Result.Verdict == reconcile.Unchecked }

// holds reports whether the peer has an effect that a search for another execution's claim must leave to it.
func (p *Peer) holds(effect string, other *reconcile.Execution) bool {
	switch {
	case !p.Mined() || isSame(p.Execution, other):
		return false
	case p.Effect == "":
		return p.Result.Claims(effect) // a hash or a nonce led to it
	}
	return p.Effect == effect && compareClaims(p.Execution, other) <= 0
}

func isSame(a, b *reconcile.Execution) bool {
	return a.Source == b.Source && a.ID == b.ID && a.Attempt == b.Attempt
}

// compareClaims puts first the execution with the better claim to an action that bears out
// both: a reported success, and then the one that is known to have been sent later.
func compareClaims(a, b *reconcile.Execution) int {
	order := func(e *reconcile.Execution) int {
		if e.Status == reconcile.StatusSuccess {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(order(a), order(b)), cmp.Compare(b.AfterBlock, a.AfterBlock))
}

// Peers is a copy of the record's state at the start of a pass, plus what the pass has found.
// It is safe for concurrent use.
type Peers struct {
	mu   sync.Mutex
	list []Peer
	// Most passes search for nothing, so findings wait here, and the maps are made, until one does.
	learned []Peer
	places  map[*reconcile.Execution]int
	byHash  map[common.Hash][]*reconcile.Execution
}

// NewPeers takes the list, in the record's order.
func NewPeers(list []Peer) *Peers { return &Peers{list: list} }

func (p *Peers) learn(findings []Finding) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range findings {
		p.learned = append(p.learned, PeerOf(f))
	}
}

// lock brings the list and its maps up to date.
func (p *Peers) lock() (unlock func()) {
	p.mu.Lock()
	if p.places == nil {
		p.places = map[*reconcile.Execution]int{}
		p.byHash = map[common.Hash][]*reconcile.Execution{}
		for i, peer := range p.list {
			e := peer.Execution
			p.places[e] = i
			if e.HasHash() {
				p.byHash[e.TxHash] = append(p.byHash[e.TxHash], e)
			}
		}
	}
	for _, news := range p.learned {
		if i, ok := p.places[news.Execution]; ok {
			p.list[i].Busy = false
			if !news.Unchecked() || p.list[i].Instance != news.Instance {
				p.list[i] = news
			}
		}
	}
	p.learned = nil
	return p.mu.Unlock
}

// naming returns another execution that reports this hash, or nil.
func (p *Peers) naming(hash common.Hash, besides *reconcile.Execution) *reconcile.Execution {
	defer p.lock()()
	for _, e := range p.byHash[hash] {
		if !isSame(e, besides) {
			return e
		}
	}
	return nil
}

// compare orders executions as the record does.
func (p *Peers) compare(a, b *reconcile.Execution) int {
	defer p.lock()()
	return cmp.Compare(p.places[a], p.places[b])
}

// haveAll reports whether each transaction is named by another execution, or has been found for one.
func (p *Peers) haveAll(hashes []common.Hash, besides *reconcile.Execution) bool {
	if len(hashes) == 0 {
		return true
	}
	defer p.lock()()
	free := map[common.Hash]bool{}
	for _, hash := range hashes {
		free[hash] = true
	}
	for _, peer := range p.list {
		if !isSame(peer.Execution, besides) {
			delete(free, peer.Execution.TxHash)
		}
		if !isSame(peer.Execution, besides) && peer.Mined() {
			delete(free, peer.Result.Landed)
		}
	}
	return len(free) == 0
}

// namedIn lists the results of an agent's transactions in a span that executions report by their hashes.
func (p *Peers) namedIn(span chains.Span, agent common.Address, instance int64) (results []*reconcile.Result) {
	defer p.lock()()
	for _, peer := range p.list {
		if !peer.Mined() || peer.Busy || peer.Instance != instance {
			continue
		}
		r := peer.Result
		isAgents := r.Attribution != nil && r.Attribution.Agent == agent
		if isAgents && r.Landed == peer.Execution.TxHash && span.Has(r.Block) {
			results = append(results, r)
		}
	}
	return results
}

// hold reports whether another execution has as good a claim to this effect, and already holds it.
func (p *Peers) hold(effect string, besides *reconcile.Execution) bool {
	defer p.lock()()
	return slices.ContainsFunc(p.list, func(peer Peer) bool { return peer.holds(effect, besides) })
}

// haveTaken reports whether what a search once found for e has turned out to be another execution's.
func (p *Peers) haveTaken(ev *reconcile.Evidence, e *reconcile.Execution, policy reconcile.Policy) bool {
	if ev.Route == "" || ev.Route == reconcile.ByOwnHash {
		return false
	}
	isNamed := !policy.ClaimsIncome(e) && p.naming(ev.Receipt.TxHash, e) != nil
	return isNamed || (ev.Effect != "" && p.hold(ev.Effect, e))
}

// haveUncheckedClaim reports whether an execution with e's claim has been left unchecked.
func (p *Peers) haveUncheckedClaim(e *reconcile.Execution) bool {
	defer p.lock()()
	claim := e.Claim.Fingerprint()
	return slices.ContainsFunc(p.list, func(peer Peer) bool {
		other := peer.Execution
		return !peer.Busy && peer.Unchecked() && other.ChainID == e.ChainID && other.Claim.Fingerprint() == claim
	})
}

// aboutAsOld is how much younger a control may be than what it stands for.
const aboutAsOld = 10 * time.Minute

// control returns a mined transaction of the record that is about as old as e, or older, or zero.
func (p *Peers) control(instance int64, e *reconcile.Execution) (control common.Hash) {
	defer p.lock()()
	passed := false
	for _, peer := range p.list {
		passed = passed || isSame(peer.Execution, e)
		// One that is being checked may have left the chain.
		if !peer.Mined() || peer.Instance != instance || peer.Busy {
			continue
		}
		// With no time, the place in the record tells the age.
		if e.Time.IsZero() && passed && control != (common.Hash{}) {
			return control
		}
		mined := peer.Result.BlockTime
		if e.Time.IsZero() || (!mined.IsZero() && mined.Before(e.Time.Add(aboutAsOld))) {
			control = peer.Result.Landed
		}
	}
	return control
}

// Reassigned lists the executions whose transactions, found by a search, have turned out to be another's.
func Reassigned(peers iter.Seq[*Peer], policy reconcile.Policy) map[*reconcile.Execution]bool {
	finders := map[common.Hash][]*Peer{}
	for peer := range peers {
		if peer.Searched && peer.Mined() {
			finders[peer.Result.Landed] = append(finders[peer.Result.Landed], peer)
		}
	}
	if len(finders) == 0 {
		return nil
	}
	reassigned := map[*reconcile.Execution]bool{}
	for other := range peers {
		for _, finder := range finders[other.Execution.TxHash] {
			if !isSame(other.Execution, finder.Execution) && !policy.ClaimsIncome(finder.Execution) {
				reassigned[finder.Execution] = true
			}
		}
		if !other.Mined() {
			continue
		}
		for _, finder := range finders[other.Result.Landed] {
			if finder.Effect != "" && other.holds(finder.Effect, finder.Execution) {
				reassigned[finder.Execution] = true
			}
		}
	}
	return reassigned
}
