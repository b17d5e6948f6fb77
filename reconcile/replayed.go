package reconcile

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/reckon/reckon/internal/evm/wrapper"
)

// replayQuery asks how a step went inside its transaction.
func (j *judgement) replayQuery(s *step) Query {
	if s.replayedWhole() {
		root := j.tree.Root
		return Query{From: root.Actor, To: root.Calls[0].To, Data: root.Calls[0].Data, When: AsRun}
	}
	q := Query{From: s.by.Actor, To: s.To, Data: s.Data, When: AsRun}
	if wrapper.RouteOf(s.by.Via).AppendsSender {
		q.From = s.by.Carrier
		q.Data = slices.Concat(s.Data, s.by.Actor[:])
	}
	for _, earlier := range j.steps[:slices.Index(j.steps, s)] {
		if earlier.by.Actor == s.by.Actor && earlier.To == s.To && bytes.Equal(earlier.Data, s.Data) {
			q.Nth++
		}
	}
	return q
}

// replayedWhole reports whether a replay cannot pick the step out, and so is asked about the whole transaction.
func (s *step) replayedWhole() bool { return s.Hidden || s.Delegate || s.Create }

// replayedEffects settles by replay what logs cannot tell: whether a call that
// was allowed to fail did, and where a contract passed ether on. It reports
// false, and changes no step, unless the replay answers for every one.
func (j *judgement) replayedEffects(needsInnerValue bool) ([]effect, bool) {
	unsure := filter(j.steps, func(s *step) bool {
		mayPassValueOn := s.outcome == wrapper.Succeeded && (s.opaque() || (j.kind.aboutIncome && s.Value.Sign() > 0))
		return s.outcome == wrapper.Unknown || (needsInnerValue && mayPassValueOn)
	})
	answers, complete := j.askReplay(unsure)
	if !complete {
		return nil, false
	}
	var inner []effect
	for i, s := range unsure {
		s.outcome = wrapper.Succeeded
		if answers[i].Reverted {
			s.outcome = wrapper.Failed
		}
		// Each of a wallet's orders would get all its payments from a replay of the whole transaction.
		isRepeat := s.by.Fill != nil && slices.ContainsFunc(unsure[:i], func(o *step) bool { return o.by.Fill != nil })
		if !isRepeat {
			inner = append(inner, j.innerPayments(s, answers[i].Payments)...)
		}
	}
	j.note("replay",
		"logs could not tell what the action did, so its block was replayed, which gave the same receipt")
	return append(effectsOf(j.steps, false), inner...), true
}

// askReplay asks about every step, even once one has no answer, so that Needs lists them all together.
func (j *judgement) askReplay(steps []*step) (answers []Answer, complete bool) {
	if len(steps) == 0 || j.ev.Tx == nil {
		return nil, false
	}
	complete = true
	for _, s := range steps {
		answer, known := j.state.ask(j.replayQuery(s))
		answers = append(answers, answer)
		// The whole transaction's success says nothing of a hidden call's.
		if !known || (s.Hidden && s.outcome == wrapper.Unknown) {
			complete = false
		}
	}
	if why := answers[0].Unsupported; why != "" {
		j.finding.why += "; a replay cannot tell, since " + why
	}
	return answers, complete
}

// innerPayments lists the native transfers that a replay found inside a step.
func (j *judgement) innerPayments(s *step, payments []Payment) (effects []effect) {
	// A replay of the whole transaction has other actions' payments too, unless the step is all of it.
	mayBeOthers := s.replayedWhole() && s.by != j.tree.Root
	for n, p := range payments {
		isStepsValue := n == 0 && !s.replayedWhole() && s.Value.Sign() > 0
		own := s.actsFor(p.From)
		if p.Value == nil || isStepsValue || (mayBeOthers && !own && !s.actsFor(p.To)) {
			continue
		}
		paid := move{from: p.From, to: p.To, amount: p.Value}
		if bought, known := s.etherBought(); known && bought.matches(paid) {
			continue // the order's fill has it already
		}
		effects = append(effects, effect{move: paid, name: fmt.Sprint(s.name, " payment ", n), step: s, own: own})
	}
	return effects
}
