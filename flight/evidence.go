package flight

import (
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight/internal/merkle"
	"github.com/reckon/reckon/internal/render/show"
)

const evidenceFormat = "reckon-flight-evidence"

// A Fault is something wrong with a log.
type Fault string

// The faults. The first three are in the signed headers themselves, so only the key's holder can cause them.
const (
	Equivocation Fault = "equivocation"
	Overlap      Fault = "overlap"
	BrokenLink   Fault = "broken-link"

	Gap       Fault = "gap"
	Edited    Fault = "edited"
	Dropped   Fault = "dropped"
	Reordered Fault = "reordered"
	// Unreadable is a line of batches or anchors that is not one, and Forged a batch that the log's key did not sign.
	Unreadable Fault = "unreadable"
	Forged     Fault = "forged"
	// Altered is how evidence names steps that were edited, dropped or reordered, which hashes cannot tell apart.
	Altered Fault = "altered"
)

// Evidence shows a fault to someone who does not have the log. It opens no step.
type Evidence struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Fault   Fault  `json:"fault"`
	// Batches are one or two, in order of index.
	Batches []Batch `json:"batches"`
	// Leaves, for Altered, are the hashes of the steps that were found in the batch's place.
	Leaves []common.Hash `json:"leaves,omitempty"`
}

func newEvidence(f Fault, batches ...Batch) *Evidence {
	return &Evidence{Format: evidenceFormat, Version: Version, Fault: f, Batches: batches}
}

// Conflict returns evidence of what only the key's holder can have done wrong in two batches
// of one agent, in order of index, or with earlier nil in a first one. Otherwise it returns nil.
func Conflict(earlier *Batch, later Batch) *Evidence {
	if e, _ := faultBetween(earlier, later); e != nil && e.Fault != Gap {
		return e
	}
	return nil
}

// faultBetween is [conflict] with its evidence, which is nil if there is no fault.
func faultBetween(earlier *Batch, later Batch) (*Evidence, string) {
	batches, before := []Batch{later}, (*Header)(nil)
	if earlier != nil {
		batches, before = []Batch{*earlier, later}, &earlier.Header
	}
	if fault, text := conflict(before, later.Header); fault != "" {
		return newEvidence(fault, batches...), text
	}
	return nil, ""
}

// conflict says what is wrong between two headers of one agent in order of index,
// or with earlier nil in the first that is held.
func conflict(earlier *Header, h Header) (Fault, string) {
	switch {
	case earlier == nil && h.Index > 0:
		return Gap, missing(0, h.Index-1)
	case earlier == nil && (h.FirstSeq != 0 || h.PrevHead != common.Hash{}):
		return BrokenLink, "batch 0 does not start at the beginning"
	case earlier == nil, *earlier == h, earlier.Index > h.Index:
	case earlier.Index == h.Index:
		return Equivocation, fmt.Sprintf("two different batches are signed as number %d", h.Index)
	case h.FirstSeq <= earlier.LastSeq:
		return Overlap, fmt.Sprintf("batch %d starts at step %d, though batch %d runs to step %d",
			h.Index, h.FirstSeq, earlier.Index, earlier.LastSeq)
	case h.Index > earlier.Index+1:
		return Gap, missing(earlier.Index+1, h.Index-1)
	case h.FirstSeq != earlier.LastSeq+1 || h.PrevHead != earlier.Head:
		return BrokenLink, fmt.Sprintf("batch %d does not go on from where batch %d ends", h.Index, earlier.Index)
	}
	return "", ""
}

func missing(first, last uint64) string {
	if first == last {
		return fmt.Sprintf("batch %d is missing", first)
	}
	return fmt.Sprintf("batches %d to %d are missing", first, last)
}

func (e *Evidence) validate() error {
	switch {
	case e.Format != evidenceFormat || e.Version != Version:
		return ErrNotAProof
	case len(e.Batches) == 0 || len(e.Batches) > 2 || (e.Fault == Altered && len(e.Batches) != 1):
		return errors.New("it has the wrong number of batches")
	case (e.Fault != Altered && len(e.Leaves) > 0) || len(e.Leaves) > 2*MaxBatch:
		return errors.New("it has leaves that its fault does not call for")
	}
	return nil
}

func (e *Evidence) checkSignatures(r *Report) Check {
	agent := e.Batches[0].Agent
	for _, b := range e.Batches {
		if err := b.Verify(); err != nil {
			return failed(err)
		}
		if b.Agent != agent {
			return outcome(Failed, "the batches are signed by different keys")
		}
	}
	r.Signer = agent
	what := []string{"the batch", "both batches"}[len(e.Batches)-1]
	return outcome(Holds, "the key of %s signed %s", show.Hex(agent), what)
}

func (e *Evidence) checkFault() Check {
	last := e.Batches[len(e.Batches)-1]
	if e.Fault == Altered {
		if merkle.New(e.Leaves).Root() == last.Root {
			return outcome(Failed, "these steps are the ones that were signed")
		}
		return outcome(Holds, "altered: the auditor's copy of steps %d to %d is not what was signed in batch %d. "+
			"Anyone can alter a copy, so this blames nobody",
			last.FirstSeq, last.LastSeq, last.Index)
	}
	switch fault, text := e.conflict(); {
	case fault == "" || fault != e.Fault:
		return outcome(Failed, "the batches show no %.20s", e.Fault)
	case fault == Gap:
		return outcome(Holds, "gap: %s from the auditor's copy. "+
			"Anyone can leave a batch out, so this blames nobody: ask the agent for it", text)
	default:
		return outcome(Holds, "%s: %s. Only the key's holder can have done this", fault, text)
	}
}

func (e *Evidence) conflict() (Fault, string) {
	var earlier *Header
	if len(e.Batches) == 2 {
		earlier = &e.Batches[0].Header
	}
	return conflict(earlier, e.Batches[len(e.Batches)-1].Header)
}

// Conflict says how the batches contradict each other or the format, or returns "". It checks no signature.
func (e *Evidence) Conflict() string {
	if len(e.Batches) == 0 {
		return ""
	}
	_, text := e.conflict()
	return text
}
