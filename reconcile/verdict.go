package reconcile

// A Verdict is how an execution compares with the chain. docs/verdicts.md defines each.
type Verdict string

// The verdicts.
const (
	Confirmed Verdict = "confirmed"

	FalseNegative Verdict = "false-negative"
	FalsePositive Verdict = "false-positive"
	Phantom       Verdict = "phantom"
	Contradicted  Verdict = "contradicted"
	Duplicate     Verdict = "duplicate"
	Unreported    Verdict = "unreported"
	Taken         Verdict = "taken"

	Pending        Verdict = "pending"
	Unverifiable   Verdict = "unverifiable"
	Unattributable Verdict = "unattributable"
	Unchecked      Verdict = "unchecked"
	Observed       Verdict = "observed"
)

// Verdicts lists them all, in the order in which reports show them.
func Verdicts() []Verdict {
	return []Verdict{
		Confirmed, FalseNegative, FalsePositive, Phantom, Contradicted, Duplicate, Unreported, Taken,
		Pending, Unverifiable, Unattributable, Unchecked, Observed,
	}
}

// A State groups verdicts by what they ask of the operator.
type State string

// The states.
const (
	Agrees       State = "agrees"
	Undetermined State = "undetermined"
	Divergent    State = "divergent"
)

// State is the verdict's group.
func (v Verdict) State() State {
	switch v {
	case Confirmed:
		return Agrees
	case FalseNegative, FalsePositive, Phantom, Contradicted, Duplicate, Unreported, Taken:
		return Divergent
	}
	return Undetermined
}

// Verifiable reports whether the verdict counts towards the divergence rate.
func (v Verdict) Verifiable() bool { return v == Unattributable || v.State() != Undetermined }
