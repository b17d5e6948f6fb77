package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/render/show"
)

// ErrCursor is returned for a place in a list that no page gave.
var ErrCursor = errors.New(`"after" must be the "next" of an earlier page`)

// A Window is up to Limit items of a list, after a cursor or from the start.
type Window struct {
	After string
	Limit int
}

// place reads a cursor that is a number, with the id that breaks ties if there can be any. The start is -1.
func (w Window) place() (number int64, id []byte, err error) {
	if w.After == "" {
		return -1, common.MaxHash[:], nil
	}
	digits, hex, tied := strings.Cut(w.After, "-")
	hash := common.MaxHash
	n, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || (tied && hash.UnmarshalText([]byte(hex)) != nil) {
		return 0, nil, ErrCursor
	}
	return int64(n), hash[:], nil
}

// page takes one more item than the window holds, to know whether the list goes on.
func page[T any](w Window, items []T, cursor func(last T) string) hub.Page[T] {
	if len(items) <= w.Limit {
		return hub.Page[T]{Items: items}
	}
	return hub.Page[T]{Items: items[:w.Limit], Next: cursor(items[w.Limit-1])}
}

// Agents lists them by address.
func (l *Ledger) Agents(ctx context.Context, w Window) (hub.Page[hub.Standing], error) {
	after := []byte{0}
	if w.After != "" {
		if !common.IsHexAddress(w.After) {
			return hub.Page[hub.Standing]{}, ErrCursor
		}
		after = common.HexToAddress(w.After).Bytes()
	}
	found, err := l.standings(ctx, " WHERE a.address > ? ORDER BY a.address LIMIT ?", after, w.Limit+1)
	return page(w, found, func(s hub.Standing) string { return show.Hex(s.Address) }), err
}

// Standing sums one agent up.
func (l *Ledger) Standing(ctx context.Context, agent common.Address) (hub.Standing, error) {
	found, err := l.standings(ctx, " WHERE a.address = ?", agent[:])
	if err == nil && len(found) == 0 {
		err = ErrAbsent
	}
	if err != nil {
		return hub.Standing{}, err
	}
	return found[0], nil
}

func (l *Ledger) standings(ctx context.Context, where string, args ...any) ([]hub.Standing, error) {
	accounts, err := all(ctx, l.session, scanAccount, accountQuery+where, args...)
	if err != nil || len(accounts) == 0 {
		return nil, err
	}
	found := make([]hub.Standing, len(accounts))
	byAgent := map[common.Address]*hub.Standing{}
	for i, a := range accounts {
		found[i] = hub.Standing{Address: a.tip.Agent, NextIndex: a.nextIndex(), Steps: a.steps, Counts: a.Counts}
		byAgent[a.tip.Agent] = &found[i]
	}
	tally := func(rows *sql.Rows, n *uint64) error {
		var agent common.Address
		var verdict flight.Verdict
		err := rows.Scan(&agent, &verdict, n)
		if s := byAgent[agent]; s != nil {
			s.Tally(verdict, *n)
		}
		return err
	}
	const query = "SELECT agent, verdict, count(*) FROM hub_proofs WHERE agent BETWEEN ? AND ? GROUP BY agent, verdict"
	_, err = all(ctx, l.session, tally, query, found[0].Address[:], found[len(found)-1].Address[:])
	return found, err
}

// Batches lists an agent's by index, each with its anchor if it has one.
func (l *Ledger) Batches(ctx context.Context, agent common.Address, w Window) (p hub.Page[hub.Batch], err error) {
	index, id, err := w.place()
	if err != nil {
		return p, err
	}
	const query = "SELECT " + batchColumns + ` FROM hub_batches b
		WHERE agent = ? AND (idx, id) > (?, ?) ORDER BY idx, id LIMIT ?`
	found, err := all(ctx, l.session, scanBatch, query, agent[:], index, id, w.Limit+1)
	if err != nil {
		return p, err
	}
	var batches []hub.Batch
	var t *tile
	for _, h := range found {
		if !t.holds(h.number) {
			if t, err = l.tileOf(ctx, h.number); err != nil {
				return p, err
			}
		}
		h.Anchor = t.proof(h.number)
		batches = append(batches, h.Batch)
	}
	return page(w, batches, func(b hub.Batch) string { return fmt.Sprintf("%d-%s", b.Index, b.BatchID.Hex()) }), nil
}

// Gaps lists an agent's in order.
func (l *Ledger) Gaps(ctx context.Context, agent common.Address, w Window) (p hub.Page[hub.Gap], err error) {
	after, _, err := w.place()
	if err != nil {
		return p, err
	}
	const query = `SELECT first_idx, last_idx FROM hub_gaps
		WHERE agent = ? AND first_idx > ? ORDER BY first_idx LIMIT ?`
	scanGap := func(rows *sql.Rows, g *hub.Gap) error { return rows.Scan(&g.First, &g.Last) }
	found, err := all(ctx, l.session, scanGap, query, agent[:], after, w.Limit+1)
	return page(w, found, func(g hub.Gap) string { return fmt.Sprint(g.Last) }), err
}

func scanJSON[T any](rows *sql.Rows, into *T) error {
	var text []byte
	if err := rows.Scan(&text); err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// Conflicts lists an agent's as they were found.
func (l *Ledger) Conflicts(ctx context.Context, agent common.Address, w Window) (hub.Page[*flight.Evidence], error) {
	after, _, err := w.place()
	if err != nil {
		return hub.Page[*flight.Evidence]{}, err
	}
	const query = "SELECT evidence FROM hub_conflicts WHERE agent = ? AND ordinal > ? ORDER BY ordinal LIMIT ?"
	found, err := all(ctx, l.session, scanJSON[*flight.Evidence], query, agent[:], after, w.Limit+1)
	return page(w, found, func(*flight.Evidence) string { return fmt.Sprint(after + int64(w.Limit)) }), err
}

// Proofs lists an agent's published steps by seq.
func (l *Ledger) Proofs(ctx context.Context, agent common.Address, w Window) (p hub.Page[hub.Proof], err error) {
	seq, id, err := w.place()
	if err != nil {
		return p, err
	}
	const query = `SELECT batch_id, seq, step, opened, verdict, reason FROM hub_proofs
		WHERE agent = ? AND (seq, batch_id) > (?, ?) ORDER BY seq, batch_id LIMIT ?`
	found, err := all(ctx, l.session, scanProof, query, agent[:], seq, id, w.Limit+1)
	return page(w, found, func(p hub.Proof) string { return fmt.Sprintf("%d-%s", p.Seq, p.BatchID.Hex()) }), err
}

func scanProof(rows *sql.Rows, p *hub.Proof) error {
	var step []byte
	var opened string
	if err := rows.Scan(&p.BatchID, &p.Seq, &step, &opened, &p.Verdict, &p.Reason); err != nil {
		return err
	}
	for name := range strings.FieldsSeq(opened) {
		p.Opened = append(p.Opened, flight.Field(name))
	}
	return json.Unmarshal(step, &p.Clear)
}

// Anchors lists the attested epochs, newest first. FirstBatch counts all of the hub's batches.
func (l *Ledger) Anchors(ctx context.Context, w Window) (p hub.Page[flight.Anchor], err error) {
	before, _, err := w.place()
	if err != nil {
		return p, err
	}
	if before < 0 {
		before = math.MaxInt64
	}
	const query = `SELECT receipt FROM hub_epochs
		WHERE first_number < ? AND receipt IS NOT NULL ORDER BY first_number DESC LIMIT ?`
	found, err := all(ctx, l.session, scanJSON[flight.Anchor], query, before, w.Limit+1)
	return page(w, found, func(a flight.Anchor) string { return fmt.Sprint(a.FirstBatch) }), err
}

// Totals counts all batches, and those that no attestation covers yet.
func (l *Ledger) Totals(ctx context.Context) (batches, waiting uint64, err error) {
	const (
		unattested = "(SELECT coalesce(sum(size), 0) FROM hub_epochs WHERE receipt IS NULL)"
		query      = "SELECT batches, batches - " + cutEnd + " + " + unattested + " FROM hub_tally"
	)
	err = l.row(ctx, query).Scan(&batches, &waiting)
	return batches, waiting, err
}
