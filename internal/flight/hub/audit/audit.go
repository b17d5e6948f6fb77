// Package audit reads a hub as a stranger must: it checks each signature, path, anchor and verdict for itself.
package audit

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/render/show"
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
	// Unchecked is what an endpoint or the hub did not answer.
	Unchecked []string `json:"unchecked"`
	// Notes are disagreements that prove no lie, and what was left out.
	Notes []string `json:"notes"`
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
	read := sync.OnceValues(func() (*flight.Witness, error) { return r.reader.Witness(ctx, a) })
	once, _ := r.asked.LoadOrStore(a, read)
	return once.(func() (*flight.Witness, error))()
}

func (r *readings) read(ctx context.Context, a flight.Attestation, f *Findings) Reading {
	switch w, err := r.Witness(ctx, a); {
	case err != nil:
		f.unchecked(err.Error())
		return Reading{Outcome: flight.Unchecked}
	case w == nil:
		f.lie("anchor", "it names the attestation %s, and the trusted EAS contract on %s does not have that one",
			show.Short(a.UID), chains.Known(a.ChainID).Name)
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
			done++
			if progress != nil {
				progress(done, len(jobs))
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (r *readings) job(ctx context.Context, a flight.Attestation) func() {
	return func() { _, _ = r.Witness(ctx, a) } // read reports it
}
