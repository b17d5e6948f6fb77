// Package record reads an agent's record, in whichever of the common formats it is kept.
// docs/records.md lists them.
package record

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
)

// A Record holds the executions of one source, with later lines merged into earlier ones.
type Record struct {
	// Executions are in submission order. An update replaces a pointer, and never
	// changes what the old one points at.
	Executions []*reconcile.Execution
	Rejected   []Rejection
	// Notes say what was assumed or passed over.
	Notes []string
	// Awaited is set while the source does not exist yet, and Behind while it has more than has been read.
	Awaited, Behind bool
	// Partial is set while the source is known to lack executions, as during an import.
	Partial bool
	// Modified is when the source last changed, or zero.
	Modified time.Time

	source string
	// first is the index of each id's first execution, and retries has them all where there are more.
	first   map[string]int32
	retries map[string][]int
	// aliases lead from an id to the one that it was found to share an execution with.
	aliases map[string]string
	intents map[intentKey]int
	changed []int
	// told is each execution as Changed last gave it.
	told []*reconcile.Execution

	unnamed unnamedIndex
	ledger  ledger
}

type intentKey struct {
	intent string
	hash   common.Hash
}

// New starts an empty record. source names it in executions and rejections.
func New(source string) *Record {
	return &Record{
		source:  source,
		retries: map[string][]int{},
		aliases: map[string]string{},
		unnamed: newUnnamedIndex(),
	}
}

// attempts lists an id's executions, as indexes.
func (r *Record) attempts(id string) []int {
	r.index()
	if at, ok := r.first[id]; ok && r.retries[id] == nil {
		return []int{int(at)}
	}
	return r.retries[id]
}

// shed frees the indexes of a record that is taken to be complete.
func (r *Record) shed() { r.first, r.intents = nil, nil }

// index makes them again, should more be put after all.
func (r *Record) index() {
	if r.first != nil {
		return
	}
	r.first = map[string]int32{}
	r.intents = map[intentKey]int{}
	for at, e := range r.Executions {
		if e.Attempt == 0 {
			r.first[e.ID] = int32(at)
		}
		r.indexIntent(at)
	}
}

func (r *Record) indexIntent(at int) {
	if e := r.Executions[at]; e.Intent != "" && e.HasHash() {
		r.intents[intentKey{e.Intent, e.TxHash}] = at
	}
}

// Source names the record.
func (r *Record) Source() string { return r.source }

// Held returns the record itself, for the readers that embed one.
func (r *Record) Held() *Record { return r }

// Changed returns the indexes of the executions added or updated since it was last called.
func (r *Record) Changed() []int {
	changed := r.changed
	r.changed = nil
	r.told = append(r.told, make([]*reconcile.Execution, len(r.Executions)-len(r.told))...)
	slices.Sort(changed)
	return slices.DeleteFunc(slices.Compact(changed), func(i int) bool {
		// A file that is read again says most things again.
		if reflect.DeepEqual(r.told[i], r.Executions[i]) {
			r.Executions[i] = r.told[i]
			return true
		}
		r.told[i] = r.Executions[i]
		return false
	})
}

// restart is for a source that is about to be read from its start.
func (r *Record) restart() {
	r.Rejected = nil
	r.Notes = nil
	r.ledger = ledger{}
	r.unnamed.markStale()
}

// Put adds an execution, which the record then owns, or updates the one with its id.
// arrived, unless zero, stands in for a missing time.
func (r *Record) Put(line int, e *reconcile.Execution, arrived time.Time) {
	e.Source = r.source
	e.Line = int32(line)
	if err := r.merge(e, arrived); err != nil {
		r.Reject(line, []byte(e.ID), err.Error())
	}
}

var errNoStatus = errors.New(
	`"status" is missing: give "success", "failure" or "pending", or name it with --map status=FIELD`)

func (r *Record) merge(next *reconcile.Execution, arrived time.Time) error {
	next.ID = cmp.Or(r.aliases[next.ID], next.ID)
	at, isRetry := r.place(next)
	e := next
	if at >= 0 {
		e = updated(r.Executions[at], next)
	}
	if isRetry {
		// What belongs to one attempt is not handed on to the next.
		e.TxHash = next.TxHash
		e.Status = next.Status
		e.Error = next.Error
		e.Nonce = next.Nonce
		e.Operation = next.Operation
		e.Authorization = next.Authorization
		e.Time = next.Time
		e.Began = next.Began
		e.Attempt = int32(len(r.attempts(e.ID)))
		e.Superseded = false
	}
	if e.Status == "" && e.Swept == nil {
		return errNoStatus
	}
	if e.Time.IsZero() {
		e.Time = arrived
	}
	if e.Began.IsZero() || e.Time.Before(e.Began) {
		e.Began = e.Time
	}
	if isRetry {
		earlier := *r.Executions[at]
		earlier.Superseded = true
		r.put(at, &earlier)
	}
	if at < 0 || isRetry {
		at = len(r.Executions)
		r.Executions = append(r.Executions, nil)
		if isRetry {
			r.retries[e.ID] = append(r.attempts(e.ID), at)
		} else {
			r.first[e.ID] = int32(at)
		}
	}
	if next.ID != e.ID {
		r.aliases[next.ID] = e.ID
	}
	r.put(at, e)
	return nil
}

// place finds the execution that a line updates, or -1, and whether the line is a new attempt at it.
func (r *Record) place(next *reconcile.Execution) (at int, isRetry bool) {
	attempts := r.attempts(next.ID)
	same := slices.IndexFunc(attempts, func(i int) bool { return r.Executions[i].TxHash == next.TxHash })
	if same >= 0 && next.HasHash() {
		return attempts[same], false
	}
	if len(attempts) == 0 {
		if at, ok := r.intents[intentKey{next.Intent, next.TxHash}]; ok {
			return at, false
		}
		return -1, false
	}
	at = attempts[len(attempts)-1]
	last := r.Executions[at]
	// An earlier authorization can be delivered whatever became of a later one, so each is an attempt.
	if signed := next.Authorization; signed != nil && last.Authorization != nil {
		for _, i := range slices.Backward(attempts) {
			if was := r.Executions[i]; was.Authorization != nil && was.Authorization.Nonce == signed.Nonce {
				return i, next.HasHash() && was.HasHash()
			}
		}
		return at, true
	}
	// A failure with a claim and no hash may have landed all the same, so it is kept, to be searched for.
	if !last.HasHash() && last.Status == reconcile.StatusFailure && last.Claim != nil {
		return at, next.HasHash() || next.Status == reconcile.StatusPending
	}
	return at, next.HasHash() && last.HasHash()
}

func (r *Record) put(at int, e *reconcile.Execution) {
	r.Executions[at] = e
	r.changed = append(r.changed, at)
	r.ledger.stale = true
	r.indexIntent(at)
}

func updated(old, next *reconcile.Execution) *reconcile.Execution {
	e := *old
	e.Line = next.Line
	if next.Status != "" && next.Status != old.Status {
		e.Status, e.Error = next.Status, ""
	}
	e.Time = cmp.Or(next.Time, e.Time)
	e.ChainID = cmp.Or(next.ChainID, e.ChainID)
	e.Agent = cmp.Or(next.Agent, e.Agent)
	e.Action = cmp.Or(next.Action, e.Action)
	e.Reference = cmp.Or(e.Reference, next.Reference)
	e.TxHash = cmp.Or(next.TxHash, e.TxHash)
	e.OrderUID = cmp.Or(next.OrderUID, e.OrderUID)
	e.Error = cmp.Or(next.Error, e.Error)
	e.Nonce = cmp.Or(next.Nonce, e.Nonce)
	e.Authorization = longerLived(next.Authorization, e.Authorization)
	e.Operation = cmp.Or(next.Operation, e.Operation)
	e.AfterBlock = cmp.Or(next.AfterBlock, e.AfterBlock)
	e.Intent = cmp.Or(next.Intent, e.Intent)
	e.ReadOnly = next.ReadOnly || e.ReadOnly
	e.Claim = cmp.Or(next.Claim, e.Claim)
	e.ExpectedOut = cmp.Or(next.ExpectedOut, e.ExpectedOut)
	return &e
}

// longerLived is for two lines' authorizations, which have one nonce. Either may be nil.
func longerLived(a, b *reconcile.Authorization) *reconcile.Authorization {
	if a == nil || (b != nil && b.ValidBefore > a.ValidBefore) {
		return b
	}
	return a
}
