package agent

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// This file gives a store back the payments that it lacks, as when it was deleted or is an older copy.

// A rebuild compares a store with the records and flight logs of its agents.
type rebuild struct {
	store            *store.Store
	records, flights []string
	// thorough reads the flight logs even if the records show nothing amiss.
	thorough bool
}

// RebuildSpending restores the payments that a store lacks from the default records and flight logs.
func RebuildSpending(s *store.Store) error {
	_, err := rebuild{store: s, thorough: true}.run()
	return err
}

// rebuildStore runs before each cycle, since the store may be replaced at any time.
func (a *agent) rebuildStore(ctx context.Context, firstTurn bool) error {
	known, err := a.store.IntentRecords(a.wallet)
	if err != nil {
		return err
	}
	restored, err := rebuild{
		store:    a.store,
		records:  append(known, a.Trail.Record),
		flights:  []string{a.Trail.Flight},
		thorough: firstTurn,
	}.run()
	if err != nil || restored == 0 {
		return err
	}
	text := "restored " + show.Count(restored, "payment") + " to the store from records and flight logs"
	return a.note(ctx, nil, Step{Name: "rebuild", Text: text})
}

func (r rebuild) run() (restored int, err error) {
	payments, err := r.read()
	if err == nil && len(payments) > 0 {
		// Agents write the store first and it is read last here, so it never seems to lag behind one that is running.
		restored, err = r.store.RestoreIntents(func(stored map[string]store.Intent) ([]store.Intent, error) {
			return missing(payments, stored)
		})
	}
	if err != nil {
		return 0, fmt.Errorf("cannot compare the store with the agents' records and flight logs: %w", err)
	}
	return restored, nil
}

func (r rebuild) read() ([]*trace, error) {
	// Other wallets' payments count against a shared policy.
	records, flights, err := defaultTrails(filepath.Dir(r.store.Path()))
	if err != nil {
		return nil, err
	}
	all := traces{}
	for _, path := range distinct(records, r.records) {
		if err := all.readRecord(path); err != nil {
			return nil, err
		}
	}
	if !r.thorough {
		stored, err := r.store.Intents()
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(all.payments(), func(t *trace) bool { return t.isNewTo(stored) }) {
			return nil, nil
		}
	}
	for _, dir := range distinct(flights, r.flights) {
		if err := all.readFlight(dir); err != nil {
			return nil, err
		}
	}
	return all.payments(), nil
}

func distinct(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// isNewTo reports whether the store lacks the payment, or knows less of it.
func (t *trace) isNewTo(stored map[string]store.Intent) bool {
	in, known := stored[t.id]
	if !known {
		return true
	}
	// It was restored by a run that did not have its flight log.
	if in.Task == store.LostTask && t.knowsTask() {
		return true
	}
	if in.State != store.Unsettled {
		return false
	}
	var kept progress
	if json.Unmarshal(in.Progress, &kept) != nil {
		return false // resuming it reports that
	}
	isUnknown := func(sent try) bool { return sent.TxHash != common.Hash{} && !hasHash(kept.Tries, sent.TxHash) }
	return t.saved.After(in.At) || slices.ContainsFunc(t.tries, isUnknown)
}

// missing lists the intents to write, oldest first.
func missing(payments []*trace, stored map[string]store.Intent) (list []store.Intent, err error) {
	// A wallet has at most one open intent. It is the store's if that is up to date, and else can only be its last.
	mayBeOpen := map[common.Address]string{}
	lacking := map[string]bool{}
	for _, t := range payments {
		mayBeOpen[t.wallet] = t.id
		lacking[t.id] = t.isNewTo(stored)
	}
	for _, in := range stored {
		if in.State == store.Unsettled && !lacking[in.ID] {
			mayBeOpen[in.Wallet] = in.ID
		}
	}
	for _, t := range payments {
		if !lacking[t.id] {
			continue
		}
		in, err := t.intent(stored[t.id], mayBeOpen[t.wallet] == t.id)
		if err != nil {
			return nil, fmt.Errorf("%.40s: %w", t.id, err)
		}
		list = append(list, in)
	}
	return list, nil
}

// intent rebuilds the payment's. old is the store's outdated one, or zero.
func (t *trace) intent(old store.Intent, mayBeOpen bool) (store.Intent, error) {
	proposal, err := json.Marshal(t.proposal)
	if err != nil {
		return store.Intent{}, err
	}
	transfer, err := gate.Read(proposal)
	if err != nil {
		return store.Intent{}, err
	}
	from := t.bestOrigin(old)
	in := store.Intent{
		ID:      t.id,
		Wallet:  t.wallet,
		Asset:   transfer.Asset,
		Policy:  from.Policy,
		Record:  cmp.Or(t.record, from.Record),
		Task:    from.Task,
		ChainID: transfer.ChainID,
		Amount:  t.counted(transfer.Amount),
		State:   t.state(mayBeOpen),
		At:      t.ended,
	}
	if t.closing != nil {
		in.Owed = t.closing.Owed
	}
	// A local key's transaction is written down before it is sent.
	neverSent := t.via == (LocalKey{}).Name() && t.tries[0].TxHash == common.Hash{}
	in.Progress, err = json.Marshal(progress{
		Proposal: string(proposal),
		To:       transfer.To,
		Action:   from.Action,
		Work:     from.Work,
		Via:      t.via,
		Began:    t.began,
		Baseline: baseline{Head: from.AfterBlock},
		Sent:     !neverSent,
		Tries:    t.tries,
		Run:      t.run,
		Rebuilt:  true,
	}, lenient)
	return in, err
}

// bestOrigin is the flight log's, or else what the record and the outdated intent have of it.
func (t *trace) bestOrigin(old store.Intent) origin {
	if t.knowsTask() {
		return *t.origin
	}
	from := origin{Task: store.LostTask, Action: t.action, AfterBlock: t.afterBlock}
	if t.origin != nil {
		from = *t.origin
	}
	var kept progress
	if json.Unmarshal(old.Progress, &kept) == nil {
		from.Task = old.Task
		from.Policy = old.Policy
		from.Work = kept.Work
	}
	return from
}

func (t *trace) knowsTask() bool { return t.origin != nil && t.origin.Task != store.LostTask }

// fillRebuilt gives a rebuilt payment this run's record and executor, where its own are not known.
func (p *payment) fillRebuilt() {
	p.intent.Record = cmp.Or(p.intent.Record, p.Trail.Record)
	p.Via = cmp.Or(p.Via, p.Executor.Name())
	// KeeperHub can still be asked how it went. A local key's signed transactions are lost.
	if p.Sent && p.Via == (LocalKey{}).Name() {
		p.Final = true
	}
}

// state counts a payment as spent unless it is known to have moved nothing.
func (t *trace) state(mayBeOpen bool) store.IntentState {
	// Only the flight log says whether a payment that succeeded was closed.
	presumedClosed := t.via == "" && t.lastStatus() == reconcile.StatusSuccess
	switch {
	case t.closing != nil && (t.closing.Outcome == Failed || t.closing.Outcome == Refused):
		return store.Released
	case t.closing == nil && mayBeOpen && !presumedClosed:
		return store.Unsettled
	default:
		return store.Spent
	}
}

func (t *trace) lastStatus() reconcile.Status { return t.tries[len(t.tries)-1].Status }
