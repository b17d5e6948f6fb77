package ledger

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
)

// maxCompeting bounds how many batches of one index a new one is compared with.
const maxCompeting = 16

// A storedBatch is a batch with its number among all of the hub's.
type storedBatch struct {
	number uint64
	hub.Batch
}

const batchColumns = `b.number, b.id, b.agent, b.idx, b.first_seq, b.last_seq,
	b.prev_head, b.head, b.root, b.scheme, b.signature, b.received`

func scanBatch(rows *sql.Rows, h *storedBatch) error { return h.scan(rows) }

// scan reads batchColumns, and then any more.
func (h *storedBatch) scan(rows *sql.Rows, more ...any) error {
	var received int64
	columns := []any{
		&h.number, &h.BatchID, &h.Agent, &h.Index, &h.FirstSeq, &h.LastSeq,
		&h.PrevHead, &h.Head, &h.Root, &h.Scheme, (*[]byte)(&h.Signature), &received,
	}
	err := rows.Scan(append(columns, more...)...)
	h.Received = time.UnixMilli(received).UTC()
	return err
}

func (h *storedBatch) values() []any {
	return []any{
		h.number, h.BatchID[:], h.Agent[:], h.Index, h.FirstSeq, h.LastSeq,
		h.PrevHead[:], h.Head[:], h.Root[:], string(h.Scheme), []byte(h.Signature), h.Received.UnixMilli(),
	}
}

// An account is an agent's row. Its tip means nothing until it has a batch.
type account struct {
	tip   storedBatch
	steps uint64
	hub.Counts
}

const accountQuery = "SELECT " + batchColumns + `, a.steps, a.batches, a.missing, a.conflicts
	FROM hub_agents a JOIN hub_batches b ON b.number = a.tip`

func scanAccount(rows *sql.Rows, a *account) error {
	return a.tip.scan(rows, &a.steps, &a.Batches, &a.Missing, &a.Equivocations)
}

func (a *account) nextIndex() uint64 {
	if a.Batches == 0 {
		return 0
	}
	return a.tip.Index + 1
}

// Append stores batches, all or none, and notes the gaps and conflicts that they show.
// The caller has checked their signatures.
func (l *Ledger) Append(ctx context.Context, batches []hub.Batch) (taken []hub.Taken, err error) {
	err = l.write(ctx, func(tx session) (err error) {
		taken, _, err = appendTo(ctx, tx, batches)
		return err
	})
	return taken, err
}

// An appender holds the lock on writing batches.
type appender struct {
	session
	next              uint64
	accounts, changed map[common.Address]*account
	// unwritten lets batches that simply follow their agents' last be inserted together.
	unwritten [][]any
}

// appendTo also returns the last batch's number.
func appendTo(ctx context.Context, tx session, batches []hub.Batch) (taken []hub.Taken, number uint64, err error) {
	w := &appender{session: tx, accounts: map[common.Address]*account{}, changed: map[common.Address]*account{}}
	lock := "SELECT batches FROM hub_tally"
	if tx.postgres {
		lock += " FOR UPDATE"
	}
	if err := tx.row(ctx, lock).Scan(&w.next); err != nil {
		return nil, 0, err
	}
	if err := w.load(ctx, batches); err != nil {
		return nil, 0, err
	}
	for _, b := range batches {
		a, before := w.accounts[b.Agent], w.next
		if number, err = w.add(ctx, a, b); err != nil {
			return nil, 0, err
		}
		taken = append(taken, hub.Taken{
			BatchID:       b.BatchID,
			Agent:         b.Agent,
			Index:         b.Index,
			New:           w.next > before,
			Missing:       a.Missing,
			Equivocations: a.Equivocations,
		})
	}
	return taken, number, w.finish(ctx)
}

func (w *appender) load(ctx context.Context, batches []hub.Batch) error {
	var addresses []any
	for _, b := range batches {
		if w.accounts[b.Agent] == nil {
			w.accounts[b.Agent] = &account{}
			addresses = append(addresses, b.Agent.Bytes())
		}
	}
	for chunk := range slices.Chunk(addresses, rowsAtOnce) {
		query := accountQuery + " WHERE a.address IN (" + repeated("?", len(chunk)) + ")"
		found, err := all(ctx, w.session, scanAccount, query, chunk...)
		if err != nil {
			return err
		}
		for _, a := range found {
			*w.accounts[a.tip.Agent] = a
		}
	}
	return nil
}

func (w *appender) add(ctx context.Context, a *account, b hub.Batch) (number uint64, err error) {
	if a.Batches > 0 && a.tip.BatchID == b.BatchID {
		return a.tip.number, nil
	}
	var same, lower, higher []storedBatch
	switch next := a.nextIndex(); {
	case b.Index < next || a.Equivocations > 0:
		if same, lower, higher, err = w.around(ctx, b); err != nil {
			return 0, err
		}
		if len(same) > 0 && same[0].BatchID == b.BatchID {
			return same[0].number, nil
		}
	case a.Batches > 0:
		lower = []storedBatch{a.tip}
	}
	if len(same) == 0 {
		if err := w.updateGaps(ctx, a, b, lower, higher); err != nil {
			return 0, err
		}
	}
	for _, evidence := range conflicts(b.Batch, same, lower, higher) {
		text, err := json.Marshal(evidence)
		if err != nil {
			return 0, err
		}
		err = w.exec(ctx, "INSERT INTO hub_conflicts VALUES (?,?,?)", b.Agent[:], a.Equivocations, text)
		if err != nil {
			return 0, err
		}
		a.Equivocations++
	}
	h := storedBatch{w.next, b}
	if b.Index >= a.nextIndex() {
		a.tip = h
	}
	a.Batches++
	a.steps = max(a.steps, b.LastSeq+1)
	w.changed[b.Agent] = a
	w.next++
	w.unwritten = append(w.unwritten, h.values())
	return h.number, nil
}

// around finds the batch itself, or else those that compete for its index, or else those at the nearest indexes.
func (w *appender) around(ctx context.Context, b hub.Batch) (same, lower, higher []storedBatch, err error) {
	err = w.flush(ctx)
	find := func(where string, args ...any) (found []storedBatch) {
		if err == nil && len(same) == 0 {
			query := "SELECT " + batchColumns + " FROM hub_batches b WHERE agent = ? AND " + where +
				" ORDER BY id LIMIT ?"
			args = slices.Concat([]any{b.Agent[:]}, args, []any{maxCompeting})
			found, err = all(ctx, w.session, scanBatch, query, args...)
		}
		return found
	}
	same = find("idx = ? AND id = ?", b.Index, b.BatchID[:])
	if len(same) == 0 {
		same = find("idx = ?", b.Index)
	}
	lower = find("idx = (SELECT max(idx) FROM hub_batches WHERE agent = ? AND idx < ?)", b.Agent[:], b.Index)
	higher = find("idx = (SELECT min(idx) FROM hub_batches WHERE agent = ? AND idx > ?)", b.Agent[:], b.Index)
	return same, lower, higher, err
}

// conflicts has one entry for a competing batch, or else one for each side on which the batch fits no neighbour.
func conflicts(b flight.Batch, same, lower, higher []storedBatch) (found []*flight.Evidence) {
	withAll := func(others []storedBatch, compare func(other flight.Batch) *flight.Evidence) {
		fits := func(h storedBatch) bool { return compare(h.Batch.Batch) == nil }
		if len(others) > 0 && !slices.ContainsFunc(others, fits) {
			found = append(found, compare(others[0].Batch.Batch))
		}
	}
	withAll(slices.Concat(same, lower), func(other flight.Batch) *flight.Evidence { return flight.Conflict(&other, b) })
	withAll(higher, func(other flight.Batch) *flight.Evidence { return flight.Conflict(&b, other) })
	if alone := flight.Conflict(nil, b); alone != nil && len(same) == 0 {
		found = append(found, alone)
	}
	return found
}

// updateGaps is for the first batch of its index. The indexes between it and its neighbours are missing.
func (w *appender) updateGaps(ctx context.Context, a *account, b hub.Batch, lower, higher []storedBatch) error {
	var from uint64
	if len(lower) > 0 {
		from = lower[0].Index + 1
	}
	var gaps [][]any
	if from < b.Index {
		gaps = append(gaps, []any{b.Agent[:], from, b.Index - 1})
	}
	if len(higher) == 0 {
		a.Missing += b.Index - from
	} else {
		a.Missing--
		if b.Index+1 < higher[0].Index {
			gaps = append(gaps, []any{b.Agent[:], b.Index + 1, higher[0].Index - 1})
		}
		if err := w.exec(ctx, "DELETE FROM hub_gaps WHERE agent = ? AND first_idx = ?", b.Agent[:], from); err != nil {
			return err
		}
	}
	return w.insert(ctx, "INSERT INTO hub_gaps VALUES", gaps)
}

func (w *appender) flush(ctx context.Context) error {
	rows := w.unwritten
	w.unwritten = nil
	return w.insert(ctx, "INSERT INTO hub_batches VALUES", rows)
}

func (w *appender) finish(ctx context.Context) error {
	if err := w.flush(ctx); err != nil || len(w.changed) == 0 {
		return err
	}
	var rows [][]any
	for a := range maps.Values(w.changed) {
		rows = append(rows, []any{a.tip.Agent[:], a.tip.number, a.steps, a.Batches, a.Missing, a.Equivocations})
	}
	err := w.insert(ctx, `INSERT INTO hub_agents VALUES ON CONFLICT (address) DO UPDATE SET
		tip = excluded.tip, steps = excluded.steps, batches = excluded.batches,
		missing = excluded.missing, conflicts = excluded.conflicts`, rows)
	if err != nil {
		return err
	}
	return w.exec(ctx, "UPDATE hub_tally SET batches = ?", w.next)
}
