package logbook

import (
	"cmp"
	"slices"
	"sort"
	"time"
	"unique"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
)

// An Overview is a log without its hidden fields. It is never changed.
type Overview struct {
	*flight.Log
	Steps    []Brief
	Batches  []flight.Batch
	Anchors  []flight.Anchor
	releases []flight.Release
	// Audit is nil until the first has ended.
	Audit    *flight.Audit
	auditErr error
}

// A Brief is a step's clear fields.
type Brief struct {
	Seq uint64 `json:"seq"`
	flight.Clear
}

// A long log repeats a few words very often.
func brief(s flight.Step) Brief {
	s.Name = unique.Make(s.Name).Value()
	s.Kind = unique.Make(s.Kind).Value()
	s.Status = unique.Make(s.Status).Value()
	return Brief{s.Seq, s.Clear}
}

// Read is an overview with no steps and no audit.
func Read(log *flight.Log) (*Overview, error) {
	o := &Overview{Log: log}
	var errs [3]error
	o.Anchors, errs[0] = log.Anchors()
	o.Batches, errs[1] = log.Batches()
	o.releases, errs[2] = log.Releases()
	return o, cmp.Or(errs[:]...)
}

// A Stage is how far a step has come.
type Stage string

// The stages.
const (
	Unsealed Stage = "unsealed"
	Sealed   Stage = "sealed"
	Anchored Stage = "anchored"
)

// Place says how far a step has come, and in which batch and latest anchor. Each is nil until there is one.
func (o *Overview) Place(seq uint64) (Stage, *flight.Batch, *flight.Anchor) {
	at := sort.Search(len(o.Batches), func(i int) bool { return o.Batches[i].LastSeq >= seq })
	if at == len(o.Batches) || o.Batches[at].FirstSeq > seq {
		return Unsealed, nil, nil
	}
	if anchor := o.AnchorOf(o.Batches[at].Index); anchor != nil {
		return Anchored, &o.Batches[at], anchor
	}
	return Sealed, &o.Batches[at], nil
}

// AnchorOf is a batch's latest anchor, or nil.
func (o *Overview) AnchorOf(index uint64) *flight.Anchor {
	for i := len(o.Anchors) - 1; i >= 0; i-- {
		if o.Anchors[i].Covers(index) {
			return &o.Anchors[i]
		}
	}
	return nil
}

// Unanchored counts the steps after the last anchored one, and gives the time of the first of them.
func (o *Overview) Unanchored() (count int, since time.Time) {
	var end uint64
	for _, a := range o.Anchors {
		end = max(end, a.FirstBatch+a.Size)
	}
	at := 0
	if n := sort.Search(len(o.Batches), func(i int) bool { return o.Batches[i].Index >= end }); n > 0 {
		at = o.Find(o.Batches[n-1].LastSeq + 1)
	}
	if at == len(o.Steps) {
		return 0, since
	}
	return len(o.Steps) - at, o.Steps[at].Time
}

// Find is the place in Steps of a seq, or of the first after it.
func (o *Overview) Find(seq uint64) int {
	return sort.Search(len(o.Steps), func(i int) bool { return o.Steps[i].Seq >= seq })
}

// Naming lists the steps that name a transaction.
func (o *Overview) Naming(hash common.Hash) (seqs []uint64) {
	for i := range o.Steps {
		if o.Steps[i].TxHash == hash && hash != (common.Hash{}) {
			seqs = append(seqs, o.Steps[i].Seq)
		}
	}
	return seqs
}

// Released lists the fields of a step that have been disclosed, and whether the step has been at all.
func (o *Overview) Released(seq uint64) (fields []flight.Field, disclosed bool) {
	for _, r := range o.releases {
		if r.Seq == seq {
			fields = append(fields, r.Fields...)
			disclosed = true
		}
	}
	isHidden := func(f flight.Field) bool { return !slices.Contains(fields, f) }
	return slices.DeleteFunc(flight.Fields(), isHidden), disclosed
}

// Disclosed counts the steps that have been.
func (o *Overview) Disclosed() int {
	seqs := map[uint64]bool{}
	for _, r := range o.releases {
		seqs[r.Seq] = true
	}
	return len(seqs)
}
