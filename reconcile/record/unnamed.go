package record

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
)

// This file decides which execution a line with a hash and no id belongs to.

// maxCompared bounds the work for a file in which every line has one hash.
const maxCompared = 100

// An unnamedIndex has the generated ids of the executions that have a hash and no id of their own.
type unnamedIndex struct {
	// recent has each transaction's last maxCompared executions. The ones before those are in older.
	recent map[common.Hash][]string
	older  map[reportKey]string
	// stale has those that the source has not shown since it was last rewritten.
	stale map[string]bool
}

// A reportKey is equal for lines that describe an execution in the same way.
type reportKey struct {
	hash          common.Hash
	agent         common.Address
	action, claim string
}

func reportKeyOf(e *reconcile.Execution) reportKey {
	return reportKey{e.TxHash, e.Agent, e.Action, e.Claim.Fingerprint()}
}

func newUnnamedIndex() unnamedIndex {
	return unnamedIndex{recent: map[common.Hash][]string{}, older: map[reportKey]string{}}
}

func (u *unnamedIndex) markStale() {
	u.stale = map[string]bool{}
	for _, ids := range u.recent {
		for _, id := range ids {
			u.stale[id] = true
		}
	}
}

// identify returns the id of the execution that a line updates, or the line's own if it starts one.
// An execution keeps the id of its first line, since acknowledgements name it by that.
func (r *Record) identify(line *reconcile.Execution) string {
	id := cmp.Or(r.aliases[line.ID], line.ID)
	if line.HasHash() && len(r.attempts(id)) == 0 {
		if earlier := r.continuedBy(line); earlier != nil {
			id = earlier.ID
			r.aliases[line.ID] = id
		} else {
			r.addUnnamed(line)
		}
	}
	delete(r.unnamed.stale, id)
	return id
}

// continuedBy finds the execution that a new line says more about, or nil.
func (r *Record) continuedBy(line *reconcile.Execution) *reconcile.Execution {
	if at, ok := r.intents[intentKey{line.Intent, line.TxHash}]; ok {
		return r.Executions[at]
	}
	candidates := r.unnamedLike(line)
	for _, fits := range []func(*reconcile.Execution) bool{
		func(e *reconcile.Execution) bool { return agree(e, line) },
		// A log often words the sending and the outcome differently.
		func(e *reconcile.Execution) bool { return e.Status == reconcile.StatusPending && claimsAgree(e, line) },
		// The earlier line was edited into this one. Another claim on another line is the rest of a rotated batch.
		func(e *reconcile.Execution) bool {
			return r.unnamed.stale[e.ID] && (e.Line == line.Line || claimsAgree(e, line))
		},
	} {
		if i := slices.IndexFunc(candidates, fits); i >= 0 {
			return candidates[i]
		}
	}
	return nil
}

// unnamedLike lists the executions with no id that a line is compared with, oldest first.
func (r *Record) unnamedLike(line *reconcile.Execution) (list []*reconcile.Execution) {
	ids := r.unnamed.recent[line.TxHash]
	if len(ids) == maxCompared {
		ids = append([]string{r.unnamed.older[reportKeyOf(line)]}, ids...)
	}
	for _, id := range ids {
		if e := r.firstAttempt(id); e != nil {
			list = append(list, e)
		}
	}
	return list
}

// firstAttempt is nil for an id that is unknown, or whose line was rejected.
func (r *Record) firstAttempt(id string) *reconcile.Execution {
	if at, ok := r.first[id]; ok {
		return r.Executions[at]
	}
	return nil
}

func (r *Record) addUnnamed(line *reconcile.Execution) {
	ids := r.unnamed.recent[line.TxHash]
	if len(ids) == maxCompared {
		if oldest := r.firstAttempt(ids[0]); oldest != nil {
			r.unnamed.older[reportKeyOf(oldest)] = oldest.ID
		}
		ids = ids[1:]
	}
	r.unnamed.recent[line.TxHash] = append(ids, line.ID)
}

// shareStatus gives a line's status to the other executions that it fits, such as the transfers of a batch.
func (r *Record) shareStatus(line *reconcile.Execution) {
	if line.Claim != nil || line.Status == "" || len(r.unnamed.recent[line.TxHash]) < 2 {
		return
	}
	for _, e := range r.unnamedLike(line) {
		if e.Status != line.Status && agree(e, line) {
			outcome := &reconcile.Execution{Line: e.Line, Status: line.Status, Error: line.Error}
			r.put(int(r.first[e.ID]), updated(e, outcome))
		}
	}
}

// agree reports whether nothing that both give shows them to be two executions.
func agree(a, b *reconcile.Execution) bool {
	return equalIfGiven(a.Action, b.Action) &&
		equalIfGiven(a.Agent, b.Agent) &&
		equalIfGiven(a.ChainID, b.ChainID) &&
		equalIfGiven(a.Intent, b.Intent) &&
		(a.Nonce == nil || b.Nonce == nil || *a.Nonce == *b.Nonce) &&
		(a.Authorization == nil || b.Authorization == nil || a.Authorization.Nonce == b.Authorization.Nonce) &&
		a.Swept == nil && b.Swept == nil &&
		claimsAgree(a, b)
}

func claimsAgree(a, b *reconcile.Execution) bool {
	if a.Claim == nil || b.Claim == nil {
		return true
	}
	// The recipient tells most claims apart, and costs far less than a fingerprint.
	return a.Claim.To == b.Claim.To && a.Claim.Fingerprint() == b.Claim.Fingerprint()
}

func equalIfGiven[T comparable](a, b T) bool {
	var absent T
	return a == absent || b == absent || a == b
}
