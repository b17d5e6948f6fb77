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

func (l *Ledger) epoch(ctx context.Context, where string, args ...any) (*Epoch, error) {
	found, err := all(ctx, l.session, func(rows *sql.Rows, e *Epoch) error {
		var journals, receipt []byte
		if err := rows.Scan(&e.First, &e.Size, &e.Root, &e.revision, &e.Destination, &journals, &receipt); err != nil {
			return err
		} else if err := json.Unmarshal(journals, &e.Journals); err != nil || receipt == nil {
			return err
		}
		return json.Unmarshal(receipt, &e.Anchor)
	}, "SELECT first_number, size, root, revision, destination, journals, receipt FROM hub_epochs WHERE "+where+" LIMIT 1", args...)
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
	if err := l.row(ctx, "SELECT received FROM hub_batches WHERE number = "+cutEnd).Scan(&received); errors.Is(err, sql.ErrNoRows) {
		return time.Time{}, nil
	} else if err != nil {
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
		own, path := ids[at:min(at+tileSize, len(ids))], []byte{}
		for _, sibling := range tree.Path(uint64(at))[len(flight.NewEpochTree(own).Path(0)):] {
			path = append(path, sibling[:]...)
		}
		tiles = append(tiles, []any{first + uint64(at), len(own), first, path})
	}
	return l.write(ctx, func(tx session) error {
		err := tx.row(ctx, "INSERT INTO hub_epochs VALUES (?,?,?,0,'',?,NULL) ON CONFLICT DO NOTHING RETURNING size", first, len(ids), tree.Root().Bytes(), []byte("{}")).Scan(new(int64))
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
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
	saved, err := l.update(ctx, "UPDATE hub_epochs SET revision = revision + 1, destination = ?, journals = ?, receipt = ? WHERE first_number = ? AND revision = ?",
		e.Destination, journals, receipt, e.First, e.revision)
	if err != nil {
		return err
	} else if !saved {
		return ErrOvertaken
	}
	e.revision++
	return nil
}

// Lease takes, extends or with a time that has passed gives up the right to anchor, and reports whether holder had it to do so.
func (l *Ledger) Lease(ctx context.Context, holder string, now, until time.Time) (bool, error) {
	return l.update(ctx, "UPDATE hub_lease SET holder = ?, expires = ? WHERE holder = ? OR expires <= ?", holder, until.UnixMilli(), holder, now.UnixMilli())
}

// A tile is what the proofs of a few batches of an anchored epoch take. A nil one holds nothing.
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
	err := l.row(ctx, `SELECT t.first_number, t.size, t.path, e.receipt FROM hub_tiles t JOIN hub_epochs e ON e.first_number = t.epoch
		WHERE t.first_number = (SELECT max(first_number) FROM hub_tiles WHERE first_number <= ?)`, number).Scan(&t.first, &t.size, &path, &receipt)
	if errors.Is(err, sql.ErrNoRows) || (err == nil && (receipt == nil || !t.holds(number))) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	ids, err := l.ids(ctx, t.first, t.size)
	if err != nil {
		return nil, err
	} else if uint64(len(ids)) != t.size {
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
	return &flight.AnchorProof{Index: number - t.anchor.FirstBatch, Path: append(t.tree.Path(number-t.first), t.above...), Attestation: t.anchor.Attestation}
}
