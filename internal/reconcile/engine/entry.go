package engine

import (
	"time"

	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// A Key identifies an execution for as long as its record does.
type Key struct {
	Source, ID string
	Attempt    int32
}

func keyOf(e *reconcile.Execution) Key { return Key{e.Source, e.ID, e.Attempt} }

// An entry is an execution's state. Its evidence is in the store. The engine's lock guards it.
type entry struct {
	gather.Peer
	checked Checked

	// These are remembered of the evidence.
	chainID uint64
	// refusedBy is the endpoint that refused one of its queries, or "".
	refusedBy string
	// settled is set if asking the same endpoint again could add nothing.
	settled bool
	absent  bool
	hasTx   bool
	// replaceable is set if it has been in the mempool, and nothing is known to have used its nonce.
	replaceable bool
	// wordsAsked is set once a pass has fetched what it could of the words.
	wordsAsked bool
	// secondAsked is set once a second endpoint has been asked, and crossChecked if that gave its opinion.
	secondAsked, crossChecked bool

	// It is gathered again when it is due, at nextCheck, or when the chain no longer looks as it did.
	due       bool
	nextCheck time.Time
	chainSeen chainState
	// fresh makes the next pass ignore what is stored, and refreshing is set until that pass is over.
	fresh, refreshing bool
	// Linking sets these: diverges if it is mined and divergent, and wantsTx if its calldata may show a retry.
	diverges, wantsTx bool
	// unstored is set if the store had nothing on it when it was read, and it has not been judged since.
	unstored bool

	// sweptAt is the block in which a sweep last saw it.
	sweptAt uint64
	// sweptEvidence spares its first pass the calls that the sweep has just made.
	sweptEvidence *reconcile.Evidence
}

// reset makes it the entry of a new or changed execution. It is busy until it is restored.
func (en *entry) reset(x *reconcile.Execution) {
	*en = entry{Peer: gather.Peer{Execution: x, Busy: true}, due: true}
}

func (en *entry) asCase() reconcile.Case {
	return reconcile.Case{Execution: en.Execution, Result: en.Result}
}

func (en *entry) askAfresh() {
	en.due = true
	en.fresh = true
}

// An outcome is a finding, with what the store knows of earlier ones.
type outcome struct {
	gather.Finding
	settled bool
	history []store.Change
}

func (en *entry) take(o outcome) {
	ev := o.Evidence
	en.Peer = gather.PeerOf(o.Finding)
	en.checked = Checked{CheckedAt: ev.At.Truncate(time.Second), History: o.history}
	en.chainID = ev.ChainID
	en.refusedBy = gather.RefusedBy(ev)
	en.settled = o.settled
	en.hasTx = ev.Tx != nil
	wasInMempool := ev.Tx != nil || ev.Broadcast != nil || ev.NonceWaits
	en.replaceable = wasInMempool && ev.Receipt == nil && ev.Successor == nil
	en.wordsAsked = o.WithWords
	en.crossChecked = gather.CrossChecked(ev)
	en.secondAsked = en.crossChecked
	en.unstored = false
	secondHasIt := ev.Second != nil && ev.Second.Receipt != nil
	en.absent = ev.Receipt == nil && ev.Tx == nil && ev.Outage == "" && !secondHasIt
}

// outlastsOutage reports whether the entry has a verdict that an outage should leave in
// place: any, unless its chain is known to be another than the one now served.
func (en *entry) outlastsOutage(set *endpoints.Set) bool {
	return !en.Unchecked() && (!set.Served() || set.Primary().Instance == en.Instance)
}

// A chainState is all of a chain's state that bears on one entry.
type chainState struct {
	chainID  uint64
	instance int64
	outage   string
	// These are set only while its transaction is mined and could still move.
	reorgs   int
	finality reconcile.Finality
	reached  bool
	// askedOf is set only if an endpoint refused a query, which another may answer.
	askedOf string
}

func (en *entry) chainStateIn(set *endpoints.Set) chainState {
	state := chainState{chainID: set.ChainID, outage: set.Outage}
	if !set.Served() {
		return state
	}
	primary := set.Primary()
	state.instance = primary.Instance
	if en.refusedBy != "" {
		state.askedOf = primary.Client.Name()
	}
	if en.Mined() && !en.settled {
		state.reorgs = set.Reorgs
		state.finality = gather.FinalityAt(primary.Tip, en.Result.Block)
		state.reached = primary.Tip.Head.Number >= en.Result.Block
	}
	return state
}
