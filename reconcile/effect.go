package reconcile

import (
	"fmt"

	"github.com/reckon/reckon/internal/evm/wrapper"
)

// An effect is a move that took place.
type effect struct {
	move
	// name is unique in the transaction.
	name string
	step *step
	// own is set when the source is the agent, or an account acting for it.
	own bool
	// logged is set if only a log tells of it.
	logged bool
}

// effectsOf lists what the steps moved. It also settles the outcome of each step
// whose wrapper hides failures, if a success would have been logged.
func effectsOf(steps []*step, nativeLogged bool) (effects []effect) {
	used := usedLogs{}
	for _, s := range steps {
		if s.outcome != wrapper.Failed && !s.by.NoCode {
			effects = append(effects, s.intendedEffects(used, nativeLogged)...)
		}
	}
	for _, s := range steps {
		if s.outcome != wrapper.Failed {
			effects = append(effects, s.otherEffects(used)...)
		}
		if paid, ok := s.etherBought(); ok && !nativeLogged {
			effects = append(effects, effect{move: paid, name: s.name + " fill", step: s})
		}
	}
	return effects
}

// intendedEffects lists the moves that the step asked for and got.
func (s *step) intendedEffects(used usedLogs, nativeLogged bool) (effects []effect) {
	for i, intended := range s.intended {
		log, found := used.find(s.by.Logs, func(m move) bool { return m.matches(intended) && m.from == intended.from })
		wouldLog := !intended.native() || (nativeLogged && intended.from != intended.to && intended.isPayment())
		switch {
		case found:
			used[log.Index] = true
			s.outcome = wrapper.Succeeded
			name := s.name // the call and its log are one effect
			if i > 0 {
				name = logName(log)
			}
			effects = append(effects, effect{move: intended, name: name, step: s, own: true})
		case wouldLog && s.outcome == wrapper.Unknown && !used.hasSmaller(s.by.Logs, intended):
			s.outcome = wrapper.Failed
		case !wouldLog && s.outcome == wrapper.Succeeded:
			effects = append(effects, effect{move: intended, name: s.name, step: s, own: true})
		}
	}
	return effects
}

// otherEffects lists the remaining moves in the step's logs, but for those that may be someone else's doing.
func (s *step) otherEffects(used usedLogs) (effects []effect) {
	for _, log := range s.by.Logs {
		m, ok := moveIn(log)
		if !ok || used[log.Index] {
			continue
		}
		if own := s.actsFor(m.from); own || s.actsFor(m.to) || s.ownsLogs() {
			used[log.Index] = true
			effects = append(effects, effect{move: m, name: logName(log), step: s, own: own, logged: true})
		}
	}
	return effects
}

// usedLogs has the indexes of the logs that already stand for an effect.
type usedLogs map[int]bool

// find returns the first unused log of a wanted move.
func (used usedLogs) find(logs []wrapper.Log, wanted func(move) bool) (wrapper.Log, bool) {
	for _, log := range logs {
		if used[log.Index] {
			continue
		}
		if m, ok := moveIn(log); ok && wanted(m) {
			return log, true
		}
	}
	return wrapper.Log{}, false
}

// hasSmaller reports whether a token logged the intended move with a smaller amount, as one that takes a fee does.
func (used usedLogs) hasSmaller(logs []wrapper.Log, intended move) bool {
	_, found := used.find(logs, func(m move) bool {
		sameKind := m.approval == intended.approval && m.asset == intended.asset
		sameParties := m.from == intended.from && m.to == intended.to
		return !m.native() && sameKind && sameParties && m.amount.Cmp(intended.amount) < 0
	})
	return found
}

func logName(log wrapper.Log) string { return fmt.Sprint("log ", log.Index) }
