package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight"
)

const (
	// maxEpoch bounds the memory that rooting one takes.
	maxEpoch = 1 << 20
	// tileSize is a power of two, which makes each tile a subtree of its epoch.
	tileSize = 64
	// cutEnd is the number of the first batch that is in no epoch.
	cutEnd = "coalesce((SELECT first_number + size FROM hub_epochs ORDER BY first_number DESC LIMIT 1), 0)"
)

// ErrOvertaken is returned for a change to an epoch that another hub has changed since it was read.
var ErrOvertaken = errors.New("another hub has taken the epoch over")

// An Epoch is a run of batches, and how far its anchoring has come.
type Epoch struct {
	First, Size uint64
	Root        common.Hash
	// Journals has that of each notary that has been tried, by its destination.
	Journals map[string][]byte
	// Anchor is nil until it is attested, at Destination.
	Destination string
	Anchor      *flight.Anchor
	revision    int64
}

func scanEpoch(rows *sql.Rows, e *Epoch) error {
	var journals, receipt []byte
	if err := rows.Scan(&e.First, &e.Size, &e.Root, &e.revision, &e.Destination, &journals, &receipt); err != nil {
		return err
	}
	if err := json.Unmarshal(journals, &e.Journals); err != nil || receipt == nil {
		return err
	}
	return json.Unmarshal(receipt, &e.Anchor)
}

func (l *Ledger) epoch(ctx context.Context, where string, args ...any) (*Epoch, error) {
	const columns = "first_number, size, root, revision, destination, journals, receipt"
	found, err := all(ctx, l.session, scanEpoch, "SELECT "+columns+" FROM hub_epochs WHERE "+where+" LIMIT 1", args...)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// Unfinished is the oldest epoch with no anchor, or nil.
func (l *Ledger) Unfinished(ctx context.Context) (*Epoch, error) {
	return l.epoch(ctx, "receipt IS NULL ORDER BY first_number")
}

// LastAnchored is the newest epoch with an anchor, or nil.
func (l *Ledger) LastAnchored(ctx context.Context) (*Epoch, error) {
	return l.epoch(ctx, "receipt IS NOT NULL ORDER BY first_number DESC")
}

// WaitingSince is when the first batch that is in no epoch arrived, or zero.
func (l *Ledger) WaitingSince(ctx context.Context) (time.Time, error) {
	var received int64
	err := l.row(ctx, "SELECT received FROM hub_batches WHERE number = "+cutEnd).Scan(&received)
	if errors.Is(err, sql.ErrNoRows) {
		return time.Time{}, nil
	}
	if err != nil {
		return time.Time{}, err
	}
	return time.UnixMilli(received), nil
}

func (l *Ledger) ids(ctx context.Context, first, size uint64) ([]common.Hash, error) {
	return all(ctx, l.session, func(rows *sql.Rows, id *common.Hash) error { return rows.Scan(id) },
		"SELECT id FROM hub_batches WHERE number >= ? AND number < ? ORDER BY number", first, first+size)
}

// Cut makes an epoch of the batches that are in none. If two hubs do it at once, one of them does nothing.
func (l *Ledger) Cut(ctx context.Context) error {
	var first uint64
	if err := l.row(ctx, "SELECT "+cutEnd).Scan(&first); err != nil {
		return err
	}
	ids, err := l.ids(ctx, first, maxEpoch)
	if err != nil || len(ids) == 0 {
		return err
	}
	tree := flight.NewEpochTree(ids)
	var tiles [][]any
	for at := 0; at < len(ids); at += tileSize {
		own := ids[at:min(at+tileSize, len(ids))]
		depth := len(flight.NewEpochTree(own).Path(0))
		path := []byte{}
		for _, sibling := range tree.Path(uint64(at))[depth:] {
			path = append(path, sibling[:]...)
		}
		tiles = append(tiles, []any{first + uint64(at), len(own), first, path})
	}
	return l.write(ctx, func(tx session) error {
		const insert = "INSERT INTO hub_epochs VALUES (?,?,?,0,'',?,NULL) ON CONFLICT DO NOTHING RETURNING size"
		err := tx.row(ctx, insert, first, len(ids), tree.Root().Bytes(), []byte("{}")).Scan(new(int64))
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}
		return tx.insert(ctx, "INSERT INTO hub_tiles VALUES", tiles)
	})
}

// Save stores an epoch's journals and anchor, unless another hub has since it was read.
// A transaction is sent only after it is saved, so two hubs cannot each send one.
func (l *Ledger) Save(ctx context.Context, e *Epoch) error {
	journals, err := json.Marshal(e.Journals)
	if err != nil {
		return err
	}
	var receipt any
	if e.Anchor != nil {
		if receipt, err = json.Marshal(e.Anchor); err != nil {
			return err
		}
	}
	const update = `UPDATE hub_epochs SET revision = revision + 1, destination = ?, journals = ?, receipt = ?
		WHERE first_number = ? AND revision = ?`
	saved, err := l.update(ctx, update, e.Destination, journals, receipt, e.First, e.revision)
	if err != nil {
		return err
	}
	if !saved {
		return ErrOvertaken
	}
	e.revision++
	return nil
}

// Lease takes or extends the right to anchor, and reports false if another hub has it.
// An until that has passed gives it up.
func (l *Ledger) Lease(ctx context.Context, holder string, now, until time.Time) (bool, error) {
	const update = "UPDATE hub_lease SET holder = ?, expires = ? WHERE holder = ? OR expires <= ?"
	return l.update(ctx, update, holder, until.UnixMilli(), holder, now.UnixMilli())
}

// A tile is a subtree of an anchored epoch, with the path from it to the root. A nil one holds nothing.
type tile struct {
	first, size uint64
	tree        flight.EpochTree
	above       []common.Hash
	anchor      *flight.Anchor
}

// tileOf returns nil for a batch that is not anchored.
func (l *Ledger) tileOf(ctx context.Context, number uint64) (*tile, error) {
	var t tile
	var path, receipt []byte
	const query = `SELECT t.first_number, t.size, t.path, e.receipt
		FROM hub_tiles t JOIN hub_epochs e ON e.first_number = t.epoch
		WHERE t.first_number = (SELECT max(first_number) FROM hub_tiles WHERE first_number <= ?)`
	err := l.row(ctx, query, number).Scan(&t.first, &t.size, &path, &receipt)
	if errors.Is(err, sql.ErrNoRows) || (err == nil && (receipt == nil || !t.holds(number))) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	ids, err := l.ids(ctx, t.first, t.size)
	if err != nil {
		return nil, err
	}
	if uint64(len(ids)) != t.size {
		return nil, fmt.Errorf("the database has lost a batch near number %d", number)
	}
	for sibling := range slices.Chunk(path, common.HashLength) {
		t.above = append(t.above, common.BytesToHash(sibling))
	}
	t.tree = flight.NewEpochTree(ids)
	return &t, json.Unmarshal(receipt, &t.anchor)
}

func (t *tile) holds(number uint64) bool {
	return t != nil && t.first <= number && number < t.first+t.size
}

func (t *tile) proof(number uint64) *flight.AnchorProof {
	if t == nil {
		return nil
	}
	return &flight.AnchorProof{
		Index:       number - t.anchor.FirstBatch,
		Path:        append(t.tree.Path(number-t.first), t.above...),
		Attestation: t.anchor.Attestation,
	}
}
