// Package txhash picks, out of a tool's answer, the transactions that the call sent.
//
// A pick goes in a step's clear fields, and a private key looks just like a hash.
// So nothing is picked for its shape: a label or an explorer's link must say what it is.
package txhash

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/flight/internal/limit"
	"github.com/reckon/reckon/flight/mcpproxy/internal/lax"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/hashes"
)

const maxDepth = 32

// A Call is what was asked of a tool.
type Call struct {
	Tool string
	Args lax.Value
	// Sends overrules the tool's name.
	Sends bool
	// ChainID is for a transaction whose chain nothing names.
	ChainID uint64
}

// A Pick is a transaction. Status is empty unless the answer gives it one of its own.
type Pick struct {
	Hash    common.Hash
	ChainID uint64
	Status  flight.Status
}

// In lists the transactions of a result or an error, in order and once each.
func (c Call) In(answer lax.Value) (picks []Pick) {
	if !mayHoldHash(answer) {
		return nil
	}
	name := hashes.Words(c.Tool)
	role := roleOf(name)
	if role == reads && !c.Sends {
		return nil
	}
	s := search{takesBare: c.Sends || answersWithHash(name), found: map[common.Hash]*sighting{}}
	s.takesAnyHash = c.Sends || (role == sends && !sendsSomethingElse(name))
	s.value(answer, place{})

	// An operation and the transaction that carried it are one deed.
	wanted := hashes.Operation
	isTransaction := func(seen *sighting) bool { return seen.meaning == hashes.Transaction && !seen.secret }
	if slices.ContainsFunc(s.order, isTransaction) {
		wanted = hashes.Transaction
	}
	args, asked := bytes.ToLower(c.Args), chainIn(c.Args.Members())
	for _, seen := range s.order {
		// What the caller already knew is not what this call made.
		if seen.meaning != wanted || seen.secret || bytes.Contains(args, []byte(seen.hash.Hex()[2:])) {
			continue
		}
		pick := Pick{seen.hash, cmp.Or(seen.linked, c.ChainID), seen.status}
		if named := cmp.Or(seen.chain, asked); named != "" && seen.linked == 0 {
			pick.ChainID, _ = chains.ParseID(named) // an unknown chain is not the default one
		}
		if pick.ChainID > limit.Number {
			pick.ChainID = 0
		}
		if wanted == hashes.Operation {
			pick.Status = cmp.Or(pick.Status, flight.Pending) // it may still await a bundler, or signatures
		}
		picks = append(picks, pick)
	}
	return picks
}

func mayHoldHash(v lax.Value) bool { return len(v) > 64 && bytes.Contains(v, []byte("0x")) }

// A place is what surrounds a value.
type place struct {
	depth int
	// label is the value's key, after its parent's if that says what a plain "hash" is of.
	label  []string
	chain  string
	status flight.Status
	// barred is set under a key such as "history".
	barred bool
}

// A sighting is all that an answer says of 32 bytes.
type sighting struct {
	hash    common.Hash
	meaning hashes.Kind
	secret  bool
	chain   string
	linked  uint64
	status  flight.Status
}

type search struct {
	takesBare, takesAnyHash bool

	found map[common.Hash]*sighting
	order []*sighting
}

// envelope has the keys of MCP's own, which say nothing of what is under them.
var envelope = hashes.VocabularyOf("content structuredContent text result error message")

func (s *search) value(v lax.Value, at place) {
	at.depth++
	if at.depth > maxDepth || !mayHoldHash(v) {
		return
	}
	if v.Is('"') {
		s.text(v.Text(), at)
		return
	}
	members := v.Members()
	at.chain = cmp.Or(chainIn(members), at.chain)
	at.status = cmp.Or(statusIn(members), at.status)
	for _, m := range members {
		inner := at
		if m.Name == "resource" || m.Name == "_meta" || !mayHoldHash(m.Value) {
			continue // a quoted document is not the tool's own word
		} else if v.Is('{') && !envelope.Has(m.Name) {
			inner.label = hashes.Words(m.Name)
			inner.barred = at.barred || hashes.IsDoubtful(inner.label) || hashes.IsSecret(inner.label)
			isWrapped := slices.Equal(at.label, []string{"data"}) || slices.Equal(at.label, []string{"receipt"})
			if meaningOf(inner.label) == hashes.SomeHash && !isWrapped {
				inner.label = slices.Concat(at.label, inner.label)
			}
			if meaningOf(inner.label) == hashes.SomeHash && members.Get("parentHash") != nil {
				continue // a block's
			}
		} else if m.Name == "message" && len(m.Value) == len(`"0x"`)+64 {
			continue // something to sign
		}
		s.value(m.Value, inner)
	}
}

var errorText = regexp.MustCompile(`(?i)^\W*(error|failed)\b`)

func (s *search) text(text string, at place) {
	text = strings.TrimSpace(text)
	// Most tools answer with JSON inside a string.
	if values, whole := lax.Split([]byte(text)); whole {
		for _, v := range values {
			s.value(v, at)
		}
		return
	}
	if errorText.MatchString(text) {
		at.status = cmp.Or(at.status, flight.Failure)
	}
	for _, m := range hashes.Scan(text) {
		if m.Bare {
			continue
		}
		isWhole := m.End-m.Start == len(text)
		if isWhole {
			m.Words = at.label
		}
		means := meaningOf(m.Words)
		switch {
		case m.Link && means != hashes.Secret && !hashes.IsDoubtful(m.Words),
			means == hashes.SomeHash && s.takesAnyHash,
			isWhole && len(m.Words) == 0 && s.takesBare:
			means = hashes.Transaction
		}
		here := at
		if failedWords.AnyOf(slices.Concat(m.Words, firstWord(text[m.End:]))) {
			here.status = flight.Failure
		}
		s.note(m.Hash, means, m.ChainID, here)
	}
}

// meaningOf takes nothing from a label that also speaks of something else.
func meaningOf(label []string) hashes.Kind {
	if hashes.IsDoubtful(label) && !hashes.IsSecret(label) {
		return hashes.Other
	}
	return hashes.KindOf(label)
}

// firstWord is the verb of "transaction 0x… reverted".
func firstWord(text string) []string {
	rest, sameLine := strings.CutPrefix(text[:min(len(text), 16)], " ")
	if list := hashes.Words(rest); sameLine && len(list) > 0 {
		return list[:1]
	}
	return nil
}

func (s *search) note(hash common.Hash, means hashes.Kind, linked uint64, at place) {
	if hash == (common.Hash{}) || (at.barred && means != hashes.Secret) {
		return
	}
	seen := s.found[hash]
	if seen == nil {
		seen = &sighting{hash: hash}
		s.found[hash] = seen
		s.order = append(s.order, seen)
	}
	seen.secret = seen.secret || means == hashes.Secret
	if means >= hashes.Operation {
		seen.meaning = max(seen.meaning, means)
		seen.chain = cmp.Or(seen.chain, at.chain)
		seen.linked = cmp.Or(seen.linked, linked)
		seen.status = cmp.Or(seen.status, at.status)
	}
}

func chainIn(members lax.Members) string {
	for _, key := range []string{"chainId", "chain_id", "chain", "network", "networkId", "network_id"} {
		if v := members.Get(key); v.Present() && !v.Is('{') && !v.Is('[') && v.Scalar() != "" {
			return v.Scalar()
		}
	}
	return ""
}

var (
	failedWords   = hashes.VocabularyOf("failed reverted")
	failedStates  = hashes.VocabularyOf("failed failure reverted error 0 0x0 false")
	pendingStates = hashes.VocabularyOf("pending submitted broadcast sent queued proposed")
	doneStates    = hashes.VocabularyOf("success succeeded confirmed 1 0x1")
)

// statusIn reads a status beside a hash. A tool that reports a revert there has not claimed a success.
func statusIn(members lax.Members) flight.Status {
	switch status := strings.ToLower(members.Get("status").Scalar()); {
	case failedStates.Has(status), members.Get("success").Is('f'), members.Get("ok").Is('f'):
		return flight.Failure
	case pendingStates.Has(status):
		return flight.Pending
	case doneStates.Has(status):
		return flight.Success
	}
	return ""
}
