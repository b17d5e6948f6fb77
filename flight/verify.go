package flight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight/internal/merkle"
	"github.com/reckon/reckon/internal/render/show"
)

// An AnchorReader reads attestations from the EAS contract that the verifier trusts on a chain.
type AnchorReader interface {
	// Witness returns nil if that contract does not hold exactly this attestation, and an error if it cannot tell.
	Witness(ctx context.Context, a Attestation) (*Witness, error)
}

// A Witness says where an attestation was found.
type Witness struct {
	EAS common.Address `json:"eas"`
	// Block is the one that holds it, or where that cannot be found a later one.
	Block uint64 `json:"block"`
}

// A ClaimChecker compares a step with its transaction.
type ClaimChecker interface {
	// CheckClaim is given the claim's JSON, or nil if that is sealed or absent. It returns an error if it cannot tell.
	CheckClaim(ctx context.Context, signer common.Address, step Clear, claim []byte) (*Judgement, error)
}

// A Verdict is how a step compares with the chain.
type Verdict string

// The verdicts.
const (
	Confirmed    Verdict = "confirmed"
	Contradicted Verdict = "contradicted"
	Unverifiable Verdict = "unverifiable"
)

// A Judgement is what the chain says of a step.
type Judgement struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	Claimed string  `json:"claimed,omitzero"`
	Actual  string  `json:"actual,omitzero"`
	// Actor is the wallet that the chain ties to the transaction, if it is the signer or one that the verifier named.
	Actor common.Address `json:"actor,omitzero"`
	// SignerTied is set if that wallet is the signer.
	SignerTied bool `json:"signerTied"`
}

// An Outcome is how one check ended.
type Outcome string

// The outcomes. Only Failed counts against a proof.
const (
	Holds  Outcome = "holds"
	Failed Outcome = "failed"
	// Undecided is a check with nothing to decide it yet: no anchor, or a claim that cannot be verified.
	Undecided Outcome = "undecided"
	// Skipped is a check that was not asked for, or that follows a failed one.
	Skipped Outcome = "skipped"
	// Unchecked is a check that the chain did not answer.
	Unchecked Outcome = "unchecked"
)

// A Check is one step of verifying.
type Check struct {
	// Name is opening, inclusion, signature, epoch, attestation or claim; for evidence, signature or fault.
	// A proof that [ParseProof] would refuse has the one check format.
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	// Text says what the check proves, or why it does not. It may quote the proof or an endpoint.
	Text string `json:"text"`
	// Climb is the Merkle path, for the checks that have one.
	Climb *Climb `json:"climb,omitzero"`
}

// A Climb is a Merkle path, worked through from its leaf.
type Climb struct {
	Leaf  common.Hash `json:"leaf"`
	Rungs []Rung      `json:"rungs"`
	// Root is where it should end.
	Root common.Hash `json:"root"`
}

// A Rung joins the node so far with a sibling, which stands for the leaves First to Last.
type Rung struct {
	Sibling common.Hash `json:"sibling"`
	Left    bool        `json:"left"`
	First   uint64      `json:"first"`
	Last    uint64      `json:"last"`
	Node    common.Hash `json:"node"`
}

// A Report is the result of verifying.
type Report struct {
	// Valid is set if the proof is sound as far as it was checked. The claim that it proves may still be false.
	Valid bool `json:"valid"`
	// Signer is zero unless the signature holds.
	Signer common.Address `json:"signer,omitzero"`
	Checks []Check        `json:"checks"`
	// Witness is set once the anchor has been read from the chain, and Claim once the step has been judged.
	Witness *Witness   `json:"witness,omitzero"`
	Claim   *Judgement `json:"claim,omitzero"`
}

// Has reports whether any check ended in this way.
func (r *Report) Has(o Outcome) bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Outcome == o })
}

// Failure is the check that makes the proof invalid, or nil.
func (r *Report) Failure() *Check {
	if at := slices.IndexFunc(r.Checks, func(c Check) bool { return c.Outcome == Failed }); at >= 0 && !r.Valid {
		return &r.Checks[at]
	}
	return nil
}

// A Verifier checks proofs. The zero value makes the checks that need no chain.
type Verifier struct {
	Anchors AnchorReader
	Claims  ClaimChecker
	// OnCheck, if set, is given each check as it ends.
	OnCheck func(Check)
}

// Verify makes each check in turn, and skips those after one that fails.
func (v Verifier) Verify(ctx context.Context, p Proof) *Report {
	r := &Report{Valid: true}
	run := func(name string, check func() Check) {
		c := Check{Outcome: Skipped, Text: "an earlier check failed"}
		if r.Valid {
			c = check()
		}
		c.Name, r.Valid = name, r.Valid && (c.Outcome != Failed || name == "claim")
		r.Checks = append(r.Checks, c)
		if v.OnCheck != nil {
			v.OnCheck(c)
		}
	}
	if err := p.validate(); err != nil {
		run("format", func() Check { return failed(err) })
		return r
	}
	switch p := p.(type) {
	case *Evidence:
		run("signature", func() Check { return p.checkSignatures(r) })
		run("fault", p.checkFault)
	case *Disclosure:
		run("opening", p.checkOpenings)
		run("inclusion", p.checkInclusion)
		run("signature", func() Check { return p.checkSignature(r) })
		run("epoch", p.checkEpoch)
		run("attestation", func() Check { return p.checkAttestation(ctx, v.Anchors, r) })
		run("claim", func() Check { return p.checkClaim(ctx, v.Claims, r) })
	}
	return r
}

// Verify is [Verifier.Verify] with no chain.
func Verify(p Proof) *Report { return Verifier{}.Verify(context.Background(), p) }

func outcome(o Outcome, format string, args ...any) Check {
	return Check{Outcome: o, Text: fmt.Sprintf(format, args...)}
}

func failed(err error) Check { return Check{Outcome: Failed, Text: err.Error()} }

func (d *Disclosure) checkOpenings() Check {
	var names []string
	for i, commitment := range d.Step.Commitments.list() {
		if o, opened := d.Opened[fields[i]]; opened && o.commitment(fields[i]) != *commitment {
			return outcome(Failed, "%s and its salt do not give the step's commitment", fields[i])
		} else if opened {
			names = append(names, string(fields[i]))
		}
	}
	if len(names) == 0 {
		return outcome(Holds, "no hidden field is disclosed")
	}
	return outcome(Holds, "the step committed to exactly this %s", strings.Join(names, ", "))
}

func (d *Disclosure) included() error {
	s := d.Step
	b := d.Batch
	hash := d.Step.hash()
	switch {
	case !b.holds(s.Seq):
		return fmt.Errorf("step %d is outside the batch, which has %d to %d", s.Seq, b.FirstSeq, b.LastSeq)
	case merkle.Check(hash, s.Seq-b.FirstSeq, b.Size(), d.Path, b.Root) != nil:
		return errors.New("the step and its path do not lead to the batch's root")
	case s.Seq == b.FirstSeq && s.Prev != b.PrevHead:
		return errors.New("the batch's first step does not follow its previous head")
	case s.Seq == b.LastSeq && hash != b.Head:
		return errors.New("the batch's last step is not its head")
	}
	return nil
}

func (d *Disclosure) checkInclusion() Check {
	s, b := d.Step, d.Batch
	c := outcome(Holds, "step %d is in batch %d, which has steps %d to %d", s.Seq, b.Index, b.FirstSeq, b.LastSeq)
	if err := d.included(); err != nil {
		c = failed(err)
	}
	c.Climb = climb(s.hash(), b.FirstSeq, s.Seq-b.FirstSeq, b.Size(), d.Path, b.Root)
	return c
}

func climb(leaf common.Hash, first, index, size uint64, path []common.Hash, root common.Hash) *Climb {
	c := &Climb{Leaf: leaf, Rungs: []Rung{}, Root: root}
	for i, r := range merkle.Climb(leaf, index, size, path) {
		c.Rungs = append(c.Rungs, Rung{path[i], r.Left, first + r.First, first + r.Last, r.Node})
	}
	return c
}

func (d *Disclosure) checkSignature(r *Report) Check {
	if err := d.Batch.Verify(); err != nil {
		return failed(err)
	}
	r.Signer = d.Batch.Agent
	schemeNames := map[Scheme]string{EIP712: "EIP-712", EIP191: "EIP-191"}
	return outcome(Holds, "the key of %s signed the batch, by %s", show.Hex(r.Signer), schemeNames[d.Batch.Scheme])
}

func (d *Disclosure) checkEpoch() Check {
	a := d.Anchor
	if a == nil {
		return outcome(Undecided, "the batch is not yet anchored")
	}
	id := d.Batch.ID()
	c := outcome(Holds, "the batch is number %d of the %d that were anchored together", a.Index+1, a.Size)
	if err := a.Verify(id); err != nil {
		c = failed(err)
	}
	c.Climb = climb(epochLeaf(id), 1, a.Index, a.Size, a.Path, a.Root)
	return c
}

func (d *Disclosure) checkAttestation(ctx context.Context, anchors AnchorReader, r *Report) Check {
	a := d.Anchor
	switch {
	case a == nil:
		return outcome(Undecided, "nothing yet shows when the step existed")
	case anchors == nil:
		return outcome(Skipped, "offline: chain %d was not asked whether it holds the anchor", a.ChainID)
	}
	w, err := anchors.Witness(ctx, a.Attestation)
	switch {
	case err != nil:
		return outcome(Unchecked, "%v", err)
	case w == nil:
		return outcome(Failed, "the trusted EAS contract on chain %d has no attestation %s", a.ChainID, a.UID.Hex())
	}
	r.Witness = w
	return outcome(Holds, "the step existed no later than block %d of chain %d (%s), says the EAS at %s",
		w.Block, a.ChainID, show.Time(time.Unix(int64(a.Time), 0)), show.Hex(w.EAS))
}

func (d *Disclosure) checkClaim(ctx context.Context, claims ClaimChecker, r *Report) Check {
	o, opened := d.Opened[Claim]
	var claim []byte
	if o.JSON != nil {
		claim = []byte(*o.JSON)
	}
	var j *Judgement
	switch {
	// A sealed claim might lead to the transaction that a step does not name.
	case d.Step.TxHash == common.Hash{} && claim == nil && (d.Step.Kind != Transaction || !opened):
		j = &Judgement{
			Verdict: Unverifiable,
			Reason:  "the step names no transaction and shows no claim, so the chain has nothing to say",
		}
	case claims == nil:
		return outcome(Skipped, "offline: the step was not compared with the chain")
	default:
		var err error
		if j, err = claims.CheckClaim(ctx, d.Batch.Agent, d.Step.Clear, claim); err != nil {
			return outcome(Unchecked, "%v", err)
		}
	}
	if j.Verdict == Confirmed && !opened {
		j.Verdict = Unverifiable
		j.Reason = "the claim stays hidden; as for the status, it was " + j.Reason
	} else if j.Verdict == Confirmed && o.Text != nil {
		j.Verdict = Unverifiable
		j.Reason = "the claim is in words, which cannot be checked; as for the status, it was " + j.Reason
	}
	r.Claim = j
	outcomes := map[Verdict]Outcome{Confirmed: Holds, Contradicted: Failed, Unverifiable: Undecided}
	return outcome(outcomes[j.Verdict], "%s: %s", j.Verdict, j.Reason)
}
