package flight

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight/internal/lines"
	"github.com/reckon/reckon/flight/internal/merkle"
)

const disclosureFormat = "reckon-flight-disclosure"

// A Disclosure proves some fields of one step. It is meant to be passed on as JSON,
// and holds no value that verifying ignores.
type Disclosure struct {
	Format  string            `json:"format"`
	Version int               `json:"version"`
	Step    Stub              `json:"step"`
	Opened  map[Field]Opening `json:"opened"`
	// Path leads from the step to the batch's root.
	Path  []common.Hash `json:"path"`
	Batch Batch         `json:"batch"`
	// Anchor is nil until the batch is anchored.
	Anchor *AnchorProof `json:"anchor,omitzero"`
}

// An AnchorProof places a batch in an attested epoch. It names no contract: that is for the verifier to choose.
type AnchorProof struct {
	Index uint64        `json:"index"`
	Path  []common.Hash `json:"path"`
	Attestation
}

// Verify reports whether the path leads from a batch to the attestation's id.
// Whether a chain holds that is for an [AnchorReader] to say.
func (a *AnchorProof) Verify(batchID common.Hash) error {
	if merkle.Check(epochLeaf(batchID), a.Index, a.Size, a.Path, a.Root) != nil {
		return errors.New("the batch and its path do not lead to the anchored root")
	} else if !a.consistent() {
		return errors.New("the attestation's id is not that of this root, attester and time")
	}
	return nil
}

// ErrUnsealed is returned for a step that no batch holds yet.
var ErrUnsealed = errors.New("is not sealed yet")

// Disclose proves a sealed step, opening these fields and no others. It uses the batch's latest anchor.
func (l *Log) Disclose(seq uint64, opened ...Field) (*Disclosure, error) {
	for _, f := range opened {
		if err := f.validate(); err != nil {
			return nil, err
		}
	}
	anchors, err := l.Anchors()
	if err != nil {
		return nil, err
	}
	batches, err := l.Batches()
	if err != nil {
		return nil, err
	}
	step, err := l.Step(seq)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(batches, func(b Batch) bool { return b.holds(seq) })
	if at < 0 && len(batches) > 0 && batches[len(batches)-1].LastSeq > seq {
		return nil, l.damaged(fmt.Sprintf("the batch of step %d is missing", seq))
	} else if at < 0 {
		return nil, fmt.Errorf("step %d %w", seq, ErrUnsealed)
	}
	d := &Disclosure{
		Format:  disclosureFormat,
		Version: Version,
		Step:    step.stub(),
		Opened:  map[Field]Opening{},
		Batch:   batches[at],
	}
	tree, err := l.treeOf(d.Batch)
	if err != nil {
		return nil, err
	}
	d.Path = tree.Path(seq - d.Batch.FirstSeq)
	if d.included() != nil {
		return nil, l.damaged(fmt.Sprintf("step %d is not as it was signed", seq))
	}
	for i, f := range fields {
		if slices.Contains(opened, f) {
			d.Opened[f] = open(step.salts[i], step.Value(f))
		}
	}
	for _, a := range slices.Backward(anchors) {
		if !a.Covers(d.Batch.Index) {
			continue
		}
		own := a.of(batches)
		if own == nil || !a.consistent() {
			return nil, l.damaged(fmt.Sprintf("the anchor of batch %d no longer matches its batches", d.Batch.Index))
		}
		index := uint64(slices.IndexFunc(own, func(b Batch) bool { return b.Header == d.Batch.Header }))
		d.Anchor = &AnchorProof{index, epochTree(own).Path(index), a.Attestation}
		break
	}
	return d, nil
}

// treeOf goes by the stored hashes, so that a step can be proven even if its neighbour's content is lost.
func (l *Log) treeOf(b Batch) (*merkle.Tree, error) {
	if err := b.Verify(); err != nil {
		return nil, l.damaged(fmt.Sprintf("batch %d does not verify: %v", b.Index, err))
	}
	var leaves []common.Hash
	for s, err := range l.Steps(b.FirstSeq) {
		if err != nil {
			return nil, err
		}
		leaves = append(leaves, s.Hash)
		if uint64(len(leaves)) == b.Size() {
			break
		}
	}
	if tree := merkle.New(leaves); tree.Root() == b.Root && uint64(len(leaves)) == b.Size() {
		return tree, nil
	}
	return nil, l.damaged(fmt.Sprintf("the steps of batch %d are not those that were signed", b.Index))
}

// A Release notes that some of a step has left the machine.
type Release struct {
	Seq    uint64    `json:"seq"`
	Fields []Field   `json:"fields"`
	Time   time.Time `json:"time"`
}

// NoteRelease remembers that a disclosure was handed out. It is for the operator, and no proof rests on it.
func (l *Log) NoteRelease(d *Disclosure, at time.Time) error {
	file, err := lines.OpenToAppend(l.path(disclosedFile))
	if err != nil {
		return err
	}
	return errors.Join(appendValue(file, Release{d.Step.Seq, d.Open(), at.UTC().Truncate(time.Second)}), file.Close())
}

// Releases lists what [Log.NoteRelease] was told.
func (l *Log) Releases() ([]Release, error) { return readAll[Release](l, disclosedFile, nil) }

// Open lists the fields that are opened, in the order of [Fields].
func (d *Disclosure) Open() []Field {
	return slices.DeleteFunc(Fields(), func(f Field) bool {
		_, is := d.Opened[f]
		return !is
	})
}
