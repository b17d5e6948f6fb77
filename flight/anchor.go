package flight

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight/internal/lines"
	"github.com/reckon/reckon/internal/render/show"
)

// A Receipt says where an attestation was made.
type Receipt struct {
	Attestation
	EAS    common.Address `json:"eas"`
	Block  uint64         `json:"block"`
	TxHash common.Hash    `json:"txHash"`
	// SchemaTxHash is the transaction that registered the schema, if one was needed.
	SchemaTxHash common.Hash `json:"schemaTxHash,omitzero"`
}

// An Anchor is an attested epoch of a log's own batches: Size of them, from the index FirstBatch.
type Anchor struct {
	FirstBatch uint64 `json:"firstBatch"`
	Receipt
}

// Covers reports whether the batch with this index is in the epoch.
func (a Anchor) Covers(index uint64) bool {
	return index >= a.FirstBatch && index-a.FirstBatch < a.Size
}

// of picks the anchor's batches out of the log's, or returns nil if they are no longer there.
func (a Anchor) of(batches []Batch) []Batch {
	own := slices.DeleteFunc(slices.Clone(batches), func(b Batch) bool { return !a.Covers(b.Index) })
	if uint64(len(own)) != a.Size || epochTree(own).Root() != a.Root {
		return nil
	}
	return own
}

// A Notary makes attestations at one EAS contract on one chain.
type Notary interface {
	Destination() (chainID uint64, eas common.Address)
	// Has reports whether the chain holds an attestation.
	Has(ctx context.Context, uid common.Hash) (bool, error)
	// Attest returns once the epoch's attestation is mined. Before it sends anything
	// it must give save the JSON that it would need to take over from there. If it is
	// interrupted, it is called again with the same epoch and the last that was saved.
	Attest(ctx context.Context, e Epoch, saved json.RawMessage, save func(json.RawMessage) error) (Receipt, error)
}

// An attempt is an anchoring that has begun.
type attempt struct {
	FirstBatch uint64          `json:"firstBatch"`
	Epoch      Epoch           `json:"epoch"`
	Saved      json.RawMessage `json:"saved,omitzero"`
}

// Anchor roots the batches that the notary's chain does not yet vouch for into one
// epoch, and has it attested. It first finishes an anchoring that was interrupted,
// and makes again any recent one that a reorg has undone. It returns the new anchors.
func (l *Log) Anchor(ctx context.Context, n Notary) (made []Anchor, err error) {
	lock, err := tryLock(l.path(anchorLock))
	if err != nil {
		return nil, err
	} else if lock == nil {
		return nil, fmt.Errorf("another process is anchoring the log in %s", l.dir)
	}
	defer lock.Close()
	file, _, err := openValues[Anchor](l, anchorsFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	batches, err := l.Batches()
	if err != nil {
		return nil, err
	}
	first, err := l.firstUnanchored(ctx, n)
	if err != nil {
		return nil, err
	}
	chainID, eas := n.Destination()
	journal := l.path(fmt.Sprintf("anchoring-%d-%s.json", chainID, show.Hex(eas)))
	for first < uint64(len(batches)) {
		a, err := l.nextAttempt(journal, batches, first, chainID)
		if err != nil {
			return made, err
		}
		receipt, err := n.Attest(ctx, a.Epoch, a.Saved, func(saved json.RawMessage) error {
			a.Saved = saved
			return writeValue(journal, a)
		})
		if err != nil {
			return made, err
		}
		if receipt.Epoch != a.Epoch || !receipt.consistent() {
			return made, errors.New("the attestation that was made is not that of the epoch")
		}
		if err := appendValue(file, Anchor{first, receipt}); err != nil {
			return made, fmt.Errorf("cannot store the anchor; run this again, and it will not be sent twice: %w", err)
		}
		made = append(made, Anchor{first, receipt})
		first = first + a.Epoch.Size
	}
	return made, lines.Remove(journal)
}

func (l *Log) firstUnanchored(ctx context.Context, n Notary) (uint64, error) {
	anchors, err := l.Anchors()
	if err != nil {
		return 0, err
	}
	chainID, eas := n.Destination()
	for _, a := range slices.Backward(anchors) {
		if a.ChainID != chainID || a.EAS != eas {
			continue
		}
		if stands, err := n.Has(ctx, a.UID); err != nil || stands {
			return a.FirstBatch + a.Size, err
		}
	}
	return 0, nil
}

func (l *Log) nextAttempt(journal string, batches []Batch, first, chainID uint64) (a attempt, err error) {
	if found, err := readValue(journal, &a); err != nil || (found && a.FirstBatch == first) {
		return a, err
	}
	own := batches[first:]
	for i, b := range own {
		if b.Index != first+uint64(i) || b.Agent != l.agent || b.Verify() != nil {
			return a, l.damaged(fmt.Sprintf("batch %d is missing or altered", first+uint64(i)))
		}
	}
	return attempt{FirstBatch: first, Epoch: Epoch{epochTree(own).Root(), uint64(len(own)), chainID}}, nil
}
