package reconcile

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/reckon/reckon/reconcile/internal/wrapper"
)

// asRun asks how a step went inside its transaction. One that the calldata does not show is asked of the whole.
func (j *judgement) asRun(s *step) Query {
	q := Query{From: s.by.Actor, To: s.To, Data: s.Data, When: AsRun}
	switch {
	case s.Hidden || s.Delegate || s.Create:
		root := j.tree.Root
		return Query{From: root.Actor, To: root.Calls[0].To, Data: root.Calls[0].Data, When: AsRun}
	case wrapper.RouteOf(s.by.Via).AppendsSender:
		q.From, q.Data = s.by.Carrier, slices.Concat(s.Data, s.by.Actor[:])
	}
	for _, earlier := range j.steps[:slices.Index(j.steps, s)] {
		if earlier.by.Actor == s.by.Actor && earlier.To == s.To && bytes.Equal(earlier.Data, s.Data) {
			q.Nth++
		}
	}
	return q
}

// replayedEffects settles by replay what logs cannot tell: whether a call that
// was allowed to fail did, and where a contract passed ether on. It reports
// false, and changes nothing, unless the replay answers for every step.
func (j *judgement) replayedEffects() ([]effect, bool) {
	native := j.e.Claim != nil && j.e.Claim.Kind == NativeTransfer
	open := filter(j.steps, func(s *step) bool {
		return s.outcome == wrapper.Unknown || (native && s.outcome == wrapper.Succeeded && s.opaque())
	})
	answers, complete := make([]Answer, len(open)), len(open) > 0 && j.ev.Tx != nil
	for i := 0; i < len(open) && j.ev.Tx != nil; i++ {
		var known bool
		answers[i], known = j.state.ask(j.asRun(open[i]))
		if why := answers[i].Unsupported; why != "" && i == 0 {
			j.finding.why += "; a replay cannot tell, since " + why
		}
		// The whole transaction's success says nothing of a hidden call's.
		complete = complete && known && (open[i].outcome != wrapper.Unknown || !open[i].Hidden)
	}
	if !complete {
		return nil, false
	}
	var inner []effect
	for i, s := range open {
		if s.outcome = wrapper.Succeeded; answers[i].Reverted {
			s.outcome = wrapper.Failed
		}
		whole := s.Hidden || s.Delegate || s.Create
		for n, p := range answers[i].Payments {
			if p.Value == nil {
				continue
			}
			isOwnValue := n == 0 && !whole && s.Value.Sign() > 0
			if own := s.actsFor(p.From); !isOwnValue && (own || !whole || s.by == j.tree.Root) {
				inner = append(inner, effect{move{from: p.From, to: p.To, amount: p.Value}, fmt.Sprint(s.effect, " payment ", n), s, own})
			}
		}
	}
	j.note("replay", "logs could not tell what the action did, so its block was replayed, which gave the same receipt")
	return append(effectsOf(j.steps, false), inner...), true
}
