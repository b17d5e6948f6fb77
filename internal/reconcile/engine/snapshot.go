package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// A Snapshot is the engine's whole state at one moment. It is never changed.
type Snapshot struct {
	Sources []string
	// Wallets are set, in place of Sources, when there is no record and the rows are what these did.
	Wallets []common.Address
	// Loading is set until the records have been read once, and Partial while one is known to lack executions.
	Loading, Partial bool
	// Rows are in submission order, with what a sweep found placed by its block.
	Rows []Row
	Tally
	// Hidden counts the rows that Where has left out.
	Hidden int
	// These count swept actions that are no rows: those that the agent still has time to
	// report, and those that a record accounted for before it was rotated.
	Recent, Rotated int
	Overpaid        []reconcile.Overpayment
	Rejected        []Rejection
	Flights         []Flight
	// Standings has the wallets whose risks are read, the busiest first.
	// Risks has all of theirs, the most pressing first.
	Standings []Standing
	Risks     []Risk
	// Notes say what was assumed in reading the records. Awaited lists those that do not exist yet.
	Notes, Awaited []string
	// Latest is, by source or wallet, when its last execution was, or with no times when it last changed.
	Latest map[string]time.Time
	// Asked is what the operator asked for, against which the rest is complete or not.
	Asked Asked

	Endpoints []endpoints.Status
	Sweeps    []sweep.Coverage
	// Watcher is nil unless reckon watch has run on the store. Only a following engine has it.
	Watcher *WatcherStatus
	// Problems are faults that the process is working around.
	Problems []string

	defaultChain uint64
}

// Asked has the Options of these names.
type Asked struct {
	Sweep, AllowGaps, Refresh, CrossCheck bool
}

// A Row is one execution as it now stands.
type Row struct {
	reconcile.Case
	ChainID uint64
	// Wallet is whose it is, or zero if nothing says.
	Wallet common.Address
	// Waiting is set until the first check, and Checking while another is asked for.
	Waiting, Checking bool
	// Agentless is set if it is mined, and has no agent to be attributed to.
	Agentless bool
	// Absent is set if the endpoint answered, and has it neither in a block nor in its mempool.
	Absent bool
	// StandIn is set if its hash is unknown, and a search by its claim found the transaction that was judged.
	StandIn bool
	// OneSided is set if its verdict rests on the word of one endpoint.
	OneSided bool
	Checked
	// Ack is nil unless this verdict has been acknowledged.
	Ack *triage.Ack
	// Note is nil unless someone has left one on it, which closes no divergence.
	Note *triage.Ack
	// Risks are those that came from its transaction.
	Risks []Risk
	// Trade is nil unless it has been investigated, and is one.
	Trade *losses.Trade
}

// Checked is how a row came by its verdict.
type Checked struct {
	CheckedAt time.Time
	// Stale is the outage that has kept the verdict from being checked again.
	Stale   string
	History []store.Change
}

// Key identifies the row from one snapshot to the next.
func (r *Row) Key() Key { return keyOf(r.Execution) }

// Hash is the reported hash, or else that of the transaction found for it, or zero.
func (r *Row) Hash() common.Hash { return cmp.Or(r.Execution.TxHash, r.Result.Landed) }

// Words are the agent's own for it, or "". A reference comes first, since it is what tells such rows apart.
func (r *Row) Words() string {
	if x := r.Execution; !strings.Contains(x.Action, x.Reference) {
		return strings.TrimSpace(x.Reference + " " + x.Action)
	}
	return r.Execution.Action
}

// Time is the reported time, or else its block's, or zero.
func (r *Row) Time() time.Time { return cmp.Or(r.Execution.Time, r.Result.BlockTime) }

// Relates reports whether it has a relation of this kind to another row.
func (r *Row) Relates(kind string) bool {
	return slices.ContainsFunc(r.Result.Related, func(r reconcile.Relation) bool { return r.Kind == kind })
}

// MayPayTwice reports whether it is the latest of some equal payments for one reference, and nobody has explained it.
func (r *Row) MayPayTwice() bool {
	isLatest := r.Relates(reconcile.RelationRepeats) && !r.Relates(reconcile.RelationRepeated)
	return isLatest && r.Note == nil && r.Ack == nil
}

// NeedsReview reports whether it waits for an acknowledgement or a note.
func (r *Row) NeedsReview() bool { return r.Open() || r.MayPayTwice() }

// Pointers lists the rows.
func (s *Snapshot) Pointers() []*Row {
	rows := make([]*Row, len(s.Rows))
	for i := range rows {
		rows[i] = &s.Rows[i]
	}
	return rows
}

// Where is the snapshot with only the rows that keep accepts, counted again.
func (s *Snapshot) Where(keep func(*Row) bool) *Snapshot {
	narrow := *s
	narrow.Rows = nil
	paidTwice := false
	for i := range s.Rows {
		if row := &s.Rows[i]; keep(row) {
			narrow.Rows = append(narrow.Rows, *row)
			paidTwice = paidTwice || row.Relates(reconcile.RelationPaidTwice)
		}
	}
	narrow.Tally = Count(narrow.Rows)
	narrow.Hidden += len(s.Rows) - len(narrow.Rows)
	if !paidTwice {
		narrow.Overpaid = nil
	}
	return &narrow
}

// SweepFailed reports whether any sweep has stopped short.
func (s *Snapshot) SweepFailed() bool {
	return slices.ContainsFunc(s.Sweeps, func(c sweep.Coverage) bool { return c.Error != "" })
}

// HasGaps reports whether blocks that were to be swept were not, be it allowed or not.
func (s *Snapshot) HasGaps() bool {
	return s.NothingSwept() || slices.ContainsFunc(s.Sweeps, sweep.Coverage.HasGaps)
}

// NothingSwept reports whether a check that was to sweep had, on some chain, no agent to sweep for.
func (s *Snapshot) NothingSwept() bool {
	isUnswept := func(row Row) bool {
		isOnChain := row.Result.Landed != common.Hash{}
		coversIt := func(c sweep.Coverage) bool { return c.ChainID == row.ChainID }
		return isOnChain && !slices.ContainsFunc(s.Sweeps, coversIt)
	}
	return s.Asked.Sweep && (len(s.Sweeps) == 0 || slices.ContainsFunc(s.Rows, isUnswept))
}

// Incomplete reports whether something that was asked for was not looked at, so that no all-clear can be given.
func (s *Snapshot) Incomplete() bool {
	return s.Summary.Verdicts[reconcile.Unchecked] > 0 ||
		len(s.OpenRejections()) > 0 ||
		s.Disputed > 0 ||
		s.SweepFailed() ||
		(s.HasGaps() && !s.Asked.AllowGaps) ||
		(s.Asked.Refresh && s.Stale > 0) ||
		(s.Asked.CrossCheck && s.OneSided > 0)
}

// OpenRejections lists the rejected lines that nobody has acknowledged.
func (s *Snapshot) OpenRejections() []Rejection {
	return slices.DeleteFunc(slices.Clone(s.Rejected), func(r Rejection) bool { return r.Ack != nil })
}

// Calls sums those that the endpoints have been asked.
func (s *Snapshot) Calls() (calls int64) {
	for _, ep := range s.Endpoints {
		calls += ep.Calls
	}
	return calls
}
