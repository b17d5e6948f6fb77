// Package record reads an agent's record: JSON Lines, an execution a line.
// docs/records.md gives the format.
package record

import (
	"cmp"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
)

// A Rejection is a line that could not be read. The other lines still load.
type Rejection struct {
	Source string `json:"source"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// A Record holds the executions of one source, with later lines merged into earlier ones.
type Record struct {
	// Executions are in submission order. An update replaces a pointer, and never
	// changes what the old one points at.
	Executions []*reconcile.Execution
	Rejected   []Rejection

	source string
	// attempts lists each id's executions, as indexes.
	attempts map[string][]int
	// aliases lead from an id to the one that it was found to share an execution with.
	aliases map[string]string
	intents map[intentKey]int
	changed []int
}

type intentKey struct {
	intent string
	hash   common.Hash
}

// New starts an empty record. source names it in executions and rejections.
func New(source string) *Record {
	return &Record{source: source, attempts: map[string][]int{}, aliases: map[string]string{}, intents: map[intentKey]int{}}
}

// Source names the record.
func (r *Record) Source() string { return r.source }

// Held returns the record itself, for the readers that embed one.
func (r *Record) Held() *Record { return r }

// Changed returns the indexes of the executions added or updated since it was last called.
func (r *Record) Changed() []int {
	changed := r.changed
	r.changed = nil
	slices.Sort(changed)
	return slices.Compact(changed)
}

// Add reads one line. arrived, unless zero, stands in for a missing time.
func (r *Record) Add(number int, line []byte, arrived time.Time) {
	e, err := parse(line)
	if err != nil {
		r.Reject(number, err.Error())
	} else if e != nil {
		r.Put(number, e, arrived)
	}
}

// Put is Add for an execution that is already read, and which the record then owns.
func (r *Record) Put(number int, e *reconcile.Execution, arrived time.Time) {
	e.Source, e.Line = r.source, number
	if err := r.merge(e, arrived); err != nil {
		r.Reject(number, err.Error())
	}
}

// Reject notes a line that could not be read.
func (r *Record) Reject(number int, reason string) {
	r.Rejected = append(r.Rejected, Rejection{r.source, number, reason})
}

func (r *Record) merge(next *reconcile.Execution, arrived time.Time) error {
	next.ID = cmp.Or(r.aliases[next.ID], next.ID)
	at, isRetry := r.place(next)
	e := next
	if at >= 0 {
		e = updated(r.Executions[at], next)
	}
	if isRetry {
		// What belongs to one attempt is not handed on to the next.
		e.Status, e.Error, e.Nonce, e.Time, e.Began = next.Status, next.Error, next.Nonce, next.Time, time.Time{}
		e.Attempt, e.Superseded = len(r.attempts[e.ID]), false
	}
	if e.Status == "" {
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
		r.attempts[e.ID] = append(r.attempts[e.ID], at)
	}
	if next.ID != e.ID {
		r.aliases[next.ID] = e.ID
	}
	r.put(at, e)
	return nil
}

// place finds the execution that a line updates, or -1, and whether the line is a new attempt at it.
func (r *Record) place(next *reconcile.Execution) (at int, isRetry bool) {
	attempts := r.attempts[next.ID]
	if i := slices.IndexFunc(attempts, func(i int) bool { return r.Executions[i].TxHash == next.TxHash }); i >= 0 && next.HasHash() {
		return attempts[i], false
	}
	if len(attempts) == 0 {
		if at, ok := r.intents[intentKey{next.Intent, next.TxHash}]; ok {
			return at, false
		}
		return -1, false
	}
	at = attempts[len(attempts)-1]
	last := r.Executions[at]
	// A failure with a claim and no hash may have landed all the same, so it is kept, to be searched for.
	if !last.HasHash() && last.Status == reconcile.StatusFailure && last.Claim != nil {
		return at, next.HasHash() || next.Status == reconcile.StatusPending
	}
	return at, next.HasHash() && last.HasHash()
}

func (r *Record) put(at int, e *reconcile.Execution) {
	r.Executions[at] = e
	r.changed = append(r.changed, at)
	if e.Intent != "" && e.HasHash() {
		r.intents[intentKey{e.Intent, e.TxHash}] = at
	}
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
	e.TxHash = cmp.Or(next.TxHash, e.TxHash)
	e.Error = cmp.Or(next.Error, e.Error)
	e.Nonce = cmp.Or(next.Nonce, e.Nonce)
	e.Intent = cmp.Or(next.Intent, e.Intent)
	e.ReadOnly = next.ReadOnly || e.ReadOnly
	e.Claim = cmp.Or(next.Claim, e.Claim)
	e.ExpectedOut = cmp.Or(next.ExpectedOut, e.ExpectedOut)
	return &e
}
