package reconcile

import (
	"bytes"
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/wrapper"
	"github.com/reckon/reckon/internal/render/show"
)

// maxEvents bounds how many of an action's events are put into words.
const maxEvents = 6

// knownName is the operator's name for an address, or else that of a well-known contract, or else "".
func (j *judgement) knownName(a common.Address) string {
	if name := j.policy.Names[a]; name != "" {
		return name
	}
	return j.chain().NameOf(a)
}

// name is how an address is written in a sentence. Two addresses can have the same.
func (j *judgement) name(a common.Address) string { return cmp.Or(j.knownName(a), show.Short(a)) }

// argumentName is how an address is written among decoded arguments, where the agent should stand out.
func (j *judgement) argumentName(a common.Address) string {
	if len(j.agents) == 1 && a == j.agents[0] {
		return cmp.Or(j.knownName(a), "agent")
	}
	return j.name(a)
}

// describeCall words a call as "called vault.transferOwnership(newOwner: 0x91c3…7a10)".
func (j *judgement) describeCall(to common.Address, data []byte, value *big.Int) string {
	target := j.name(to)
	call, known := abi.Known().Call(data, j.argumentName)
	var digest string
	// Names and clipping can make a claim and the call that contradicts it read alike.
	for _, other := range j.disputedCalls() {
		if other.To != to && j.name(other.To) == j.name(to) {
			target = show.Hex(to)
		}
		if known && !bytes.Equal(other.Data, data) && j.readsAs(other.Data, call) {
			digest = " (" + calldataDigest(data) + ")"
		}
	}
	text := "called " + target
	switch {
	case known:
		text += "." + call + digest
	case len(data) > 4:
		text += fmt.Sprintf(" with %#x… (%s)", data[:4], calldataDigest(data))
	case len(data) > 0:
		text += fmt.Sprintf(" with %#x", data)
	}
	if value != nil && value.Sign() > 0 {
		text += ", paying " + j.unit(common.Address{}, true).write(value)
	}
	return text
}

// disputedCalls are the claimed call and those listed beside it, if they do not match.
func (j *judgement) disputedCalls() (calls []*wrapper.Call) {
	if !j.kind.aboutCalls || j.finding.match != mismatched {
		return nil
	}
	for _, s := range j.finding.steps[:min(len(j.finding.steps), maxListed)] {
		calls = append(calls, s.Call)
	}
	return append(calls, &wrapper.Call{To: j.e.Claim.To, Data: j.e.Claim.Data})
}

func (j *judgement) readsAs(data []byte, call string) bool {
	text, _ := abi.Known().Call(data, j.argumentName)
	return text == call
}

func calldataDigest(data []byte) string {
	return fmt.Sprintf("%d bytes, digest %x", len(data), crypto.Keccak256(data)[:3])
}

// describeLog words an event as "Staked(user: agent, amount: 5)". The text is "" unless it is known.
func (j *judgement) describeLog(l wrapper.Log) (text string, known bool) {
	return abi.Known().Event(l.Topics, l.Data, j.argumentName)
}

// describeRevert words revert data, or returns "" if there is none.
func (j *judgement) describeRevert(data []byte) string {
	return abi.Known().Revert(data, j.argumentName)
}

// noteEvents adds to the evidence what the action logged, besides its effects.
func (j *judgement) noteEvents() {
	logs := j.eventsOfAction()
	noted := 0
	for _, l := range logs {
		if text, known := j.describeLog(l); known {
			j.note("event", "%s logged %s", j.name(l.Address), text)
			noted++
		}
		if noted == maxEvents {
			break
		}
	}
	switch left := len(logs) - noted; {
	case left > 0 && noted == maxEvents:
		j.note("event", "and %d more", left)
	case left > 0:
		j.note("event", "%s that no known ABI decodes", show.Count(left, "log"))
	}
}

// eventsOfAction lists first those of a contract that the agent called, or that are about the agent.
func (j *judgement) eventsOfAction() []wrapper.Log {
	var closest, others []wrapper.Log
	seen := map[int]bool{}
	var last *wrapper.Action
	for _, s := range j.finding.steps {
		if s.outcome == wrapper.Failed || s.by == last {
			continue
		}
		last = s.by // an action's steps share its logs
		for _, l := range s.by.Logs {
			if seen[l.Index] || j.isEffect(l) {
				continue
			}
			aboutAgent := slices.Contains(l.Topics, abi.AddressTopic(s.top.Actor))
			switch {
			case aboutAgent || (s.ownsLogs() && l.Address == s.To):
				closest = append(closest, l)
			case s.ownsLogs():
				others = append(others, l)
			default:
				continue // it may be someone else's doing
			}
			seen[l.Index] = true
		}
	}
	return append(closest, others...)
}

// isEffect reports whether a log is told as an effect, or is the node's own.
func (j *judgement) isEffect(l wrapper.Log) bool {
	return len(effects.InLog(l.Log)) > 0 || j.chain().IsSystemLog(l.Log)
}
