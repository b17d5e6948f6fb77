// Package audit reads a hub as a stranger must: it checks each signature, path, anchor and verdict for itself.
package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/chain"
	"github.com/reckon/reckon/internal/hub"
	"github.com/reckon/reckon/internal/show"
)

// An audit costs calls to an endpoint, so it covers only the newest of each thing.
const (
	maxListed    = 20_000
	maxProofs    = 1000
	maxAnchors   = 50
	checksAtOnce = 4
)

// An Auditor checks one hub against the operator's own endpoints.
type Auditor struct {
	Client   *hub.Client
	Verifier flight.Verifier
}

// A Lie is something that the hub said, and that a signature or the chain disproves.
type Lie struct {
	// About is batch, gap, equivocation, proof, anchor, verdict or count.
	About string `json:"about"`
	Text  string `json:"text"`
}

// Findings are what an audit holds against the hub, and where it fell short.
type Findings struct {
	Lies []Lie `json:"lies"`
	// Unchecked is what an endpoint or the hub did not answer. Notes are disagreements that prove no lie, and what was left out.
	Unchecked []string `json:"unchecked"`
	Notes     []string `json:"notes"`
}

func (f *Findings) lie(about, format string, args ...any) {
	f.Lies = append(f.Lies, Lie{about, fmt.Sprintf(format, args...)})
}

func (f *Findings) note(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}

func (f *Findings) unchecked(why string) {
	if !slices.Contains(f.Unchecked, why) {
		f.Unchecked = append(f.Unchecked, why)
	}
}

// A Reading is what the chain said of an attestation.
type Reading struct {
	// Outcome is Undecided where there is no anchor, and Skipped where it was not asked for.
	Outcome flight.Outcome `json:"outcome"`
	// Block is from the chain, and never the hub's word.
	Block uint64 `json:"block,omitzero"`
}

// readings asks about each attestation once. It is a flight.AnchorReader.
type readings struct {
	reader flight.AnchorReader
	asked  sync.Map
}

func (r *readings) Witness(ctx context.Context, a flight.Attestation) (*flight.Witness, error) {
	once, _ := r.asked.LoadOrStore(a, sync.OnceValues(func() (*flight.Witness, error) { return r.reader.Witness(ctx, a) }))
	return once.(func() (*flight.Witness, error))()
}

func (r *readings) read(ctx context.Context, a flight.Attestation, f *Findings) Reading {
	switch w, err := r.Witness(ctx, a); {
	case err != nil:
		f.unchecked(err.Error())
		return Reading{Outcome: flight.Unchecked}
	case w == nil:
		f.lie("anchor", "it names the attestation %s, and the trusted EAS contract on %s does not have that one", show.Short(a.UID), chain.Known(a.ChainID).Name)
		return Reading{Outcome: flight.Failed}
	default:
		return Reading{flight.Holds, w.Block}
	}
}

// each runs a few jobs at a time, and tells progress, unless that is nil, as each ends.
func each(ctx context.Context, jobs []func(), progress func(done, total int)) error {
	var group errgroup.Group
	var mu sync.Mutex
	done := 0
	group.SetLimit(checksAtOnce)
	for _, job := range jobs {
		group.Go(func() error {
			if ctx.Err() == nil {
				job()
			}
			mu.Lock()
			defer mu.Unlock()
			if done++; progress != nil {
				progress(done, len(jobs))
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// An Anchor is an epoch that the hub lists.
type Anchor struct {
	flight.Attestation
	Reading Reading `json:"reading"`
}

// An Overview is a hub's front page. Its health and its agents are only the hub's word.
type Overview struct {
	Hub     string         `json:"hub"`
	Health  hub.Health     `json:"health"`
	Agents  []hub.Standing `json:"agents"`
	Anchors []Anchor       `json:"anchors"`
	Findings
}

// Overview lists the agents, and reads the latest anchors from the chain.
func (a Auditor) Overview(ctx context.Context, progress func(done, total int)) (o *Overview, err error) {
	o = &Overview{Hub: a.Client.Name()}
	if o.Health, err = a.Client.Health(ctx); err != nil {
		return nil, err
	}
	var whole bool
	if o.Agents, whole, err = hub.List[hub.Standing](ctx, a.Client, hub.Prefix+"/agents", "", maxListed); err != nil {
		return nil, err
	} else if !whole {
		o.note("only the first %s are listed: name any other by its address", show.Count(len(o.Agents), "agent"))
	}
	anchors, whole, err := hub.List[flight.Anchor](ctx, a.Client, hub.Prefix+"/anchors", "", maxAnchors)
	if err != nil {
		return nil, err
	} else if anchors = anchors[:min(len(anchors), maxAnchors)]; !whole {
		o.note("only the latest %s are listed", show.Count(len(anchors), "anchor"))
	}
	onChain := &readings{reader: a.Verifier.Anchors}
	var jobs []func()
	for _, listed := range anchors {
		jobs = append(jobs, onChain.job(ctx, listed.Attestation))
	}
	if err := each(ctx, jobs, progress); err != nil {
		return nil, err
	}
	for _, listed := range anchors {
		r := onChain.read(ctx, listed.Attestation, &o.Findings)
		// Where logs are pruned, the chain gives only a later block.
		if o.Anchors = append(o.Anchors, Anchor{listed.Attestation, r}); r.Outcome == flight.Holds && listed.Block > r.Block {
			o.lie("anchor", "it puts the attestation %s in block %s, and that existed by block %s", show.Short(listed.UID), show.Number(listed.Block), show.Number(r.Block))
		} else if r.Outcome == flight.Holds && listed.Block < r.Block {
			o.note("the hub puts the attestation %s in block %s, and the chain bears out only block %s", show.Short(listed.UID), show.Number(listed.Block), show.Number(r.Block))
		}
	}
	return o, nil
}

func (r *readings) job(ctx context.Context, a flight.Attestation) func() {
	return func() { _, _ = r.Witness(ctx, a) } // read reports it
}

// errFalse is returned for a proof that is not the one that was asked for, or is not served though it is listed.
var errFalse = errors.New("the hub lists a proof")

// Fetch gets a published disclosure, and makes sure that it is the one that was named. It does not verify it.
func (a Auditor) Fetch(ctx context.Context, agent common.Address, batchID common.Hash, seq uint64) (*flight.Disclosure, error) {
	text, err := a.Client.Proof(ctx, batchID, seq)
	if hub.IsAbsent(err) {
		return nil, fmt.Errorf("%w of step %d, and does not serve it", errFalse, seq)
	} else if err != nil {
		return nil, err
	}
	p, err := flight.ParseProof(text)
	if err != nil {
		return nil, fmt.Errorf("%w of step %d, and serves something else: %w", errFalse, seq, err)
	}
	if d, ok := p.(*flight.Disclosure); ok && d.Batch.Agent == agent && d.Batch.ID() == batchID && d.Step.Seq == seq {
		return d, nil
	}
	return nil, fmt.Errorf("%w of step %d, and serves that of another step or agent", errFalse, seq)
}
