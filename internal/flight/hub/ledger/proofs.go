package ledger

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/render/safetext"
)

const notJudged = "no endpoint of the hub has answered for this step"

// Publish stores a disclosure that has been verified, with its batch. What was open of the step stays open,
// and any anchor that it came with is dropped: whoever holds a proof can strip a field or invent an anchor.
func (l *Ledger) Publish(ctx context.Context, d flight.Disclosure, now time.Time) (p hub.Published, err error) {
	id := d.Batch.ID()
	p = hub.Published{Version: hub.Version, BatchID: id, Seq: d.Step.Seq, Path: hub.ProofPath(id, d.Step.Seq)}
	d.Anchor = nil
	d.Opened = maps.Clone(d.Opened)
	err = l.write(ctx, func(tx session) error {
		_, number, err := appendTo(ctx, tx, []hub.Batch{{BatchID: id, Batch: d.Batch, Received: now}})
		if err != nil {
			return err
		}
		old, _, err := tx.disclosure(ctx, id, p.Seq)
		if err == nil {
			maps.Copy(d.Opened, old.Opened)
		} else if !errors.Is(err, ErrAbsent) {
			return err
		}
		p.Opened = d.Open()
		p.New = old == nil || len(d.Opened) > len(old.Opened)
		if !p.New {
			return nil
		}
		text, errText := json.Marshal(d)
		step, errStep := json.Marshal(d.Step.Clear)
		if err := errors.Join(errText, errStep); err != nil {
			return err
		}
		upsert := `INSERT INTO hub_proofs VALUES ON CONFLICT (batch_id, seq) DO UPDATE SET
			opened = excluded.opened, disclosure = excluded.disclosure, due = excluded.due`
		// A verdict on the status alone says nothing of a claim that is opened later.
		if old != nil && opensClaim(&d) && !opensClaim(old) {
			upsert += ", verdict = excluded.verdict, reason = excluded.reason, published = excluded.published"
		}
		return tx.insert(ctx, upsert, [][]any{{
			id[:], p.Seq, d.Batch.Agent[:], number, step, openedIn(&d),
			string(hub.Unchecked), notJudged, now.UnixMilli(), now.UnixMilli(), text,
		}})
	})
	return p, err
}

func opensClaim(d *flight.Disclosure) bool {
	_, opened := d.Opened[flight.Claim]
	return opened
}

func openedIn(d *flight.Disclosure) string {
	var names []string
	for _, f := range d.Open() {
		names = append(names, string(f))
	}
	return strings.Join(names, " ")
}

func (s session) disclosure(
	ctx context.Context, batchID common.Hash, seq uint64,
) (d *flight.Disclosure, number uint64, err error) {
	const query = "SELECT disclosure, number FROM hub_proofs WHERE batch_id = ? AND seq = ?"
	var text []byte
	err = s.row(ctx, query, batchID[:], seq).Scan(&text, &number)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, 0, ErrAbsent
	}
	if err != nil {
		return nil, 0, err
	}
	err = json.Unmarshal(text, &d)
	return d, number, err
}

// Disclosure is a published step, with the hub's anchor once it has one.
func (l *Ledger) Disclosure(ctx context.Context, batchID common.Hash, seq uint64) (*flight.Disclosure, error) {
	d, number, err := l.disclosure(ctx, batchID, seq)
	if err != nil {
		return nil, err
	}
	t, err := l.tileOf(ctx, number)
	d.Anchor = t.proof(number)
	return d, err
}

// A Case is a published step that is due to be judged.
type Case struct {
	Disclosure *flight.Disclosure
	Published  time.Time
	// Verdict is the one that stands.
	Verdict flight.Verdict
}

// TakeCases returns the cases that have been due longest, and keeps other hubs from them until a time.
func (l *Ledger) TakeCases(ctx context.Context, now, until time.Time, limit int) (cases []Case, err error) {
	// An idle hub writes nothing.
	err = l.row(ctx, "SELECT 1 FROM hub_proofs WHERE due <= ? LIMIT 1", now.UnixMilli()).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	const take = `UPDATE hub_proofs SET due = ?
		WHERE due <= ? AND (batch_id, seq) IN (SELECT batch_id, seq FROM hub_proofs WHERE due <= ? ORDER BY due LIMIT ?)
		RETURNING disclosure, published, verdict`
	err = l.write(ctx, func(tx session) (err error) {
		cases, err = all(ctx, tx, scanCase, take, until.UnixMilli(), now.UnixMilli(), now.UnixMilli(), limit)
		return err
	})
	return cases, err
}

func scanCase(rows *sql.Rows, c *Case) error {
	var text []byte
	var published int64
	if err := rows.Scan(&text, &published, &c.Verdict); err != nil {
		return err
	}
	c.Published = time.UnixMilli(published)
	return json.Unmarshal(text, &c.Disclosure)
}

// Settle stores a judgement, or with nil keeps the one that stands, and says when to judge again: never, if
// again is zero. It does nothing if more of the step has been opened meanwhile.
func (l *Ledger) Settle(ctx context.Context, c Case, j *flight.Judgement, again time.Time) error {
	var due, verdict, reason any
	if !again.IsZero() {
		due = again.UnixMilli()
	}
	if j != nil {
		verdict = string(j.Verdict)
		reason = safetext.Line(j.Reason)
	}
	const update = `UPDATE hub_proofs SET due = ?, verdict = coalesce(?, verdict), reason = coalesce(?, reason)
		WHERE batch_id = ? AND seq = ? AND opened = ?`
	d := c.Disclosure
	_, err := l.update(ctx, update, due, verdict, reason, d.Batch.ID().Bytes(), d.Step.Seq, openedIn(d))
	return err
}

// RetryUnchecked makes every step with no verdict due now.
func (l *Ledger) RetryUnchecked(ctx context.Context, now time.Time) error {
	const update = "UPDATE hub_proofs SET due = ? WHERE due > ? AND verdict = ?"
	_, err := l.update(ctx, update, now.UnixMilli(), now.UnixMilli(), string(hub.Unchecked))
	return err
}
