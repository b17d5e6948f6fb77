package logline

import (
	"bytes"
	"cmp"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/hashes"
)

// A Glance is what one pass over a line's words shows. Most of a log's lines need no more.
type Glance struct {
	// ChainID is the chain that the line names, or 0.
	ChainID uint64
	line    []byte
	classes class
}

// A class is a set of vocabularies.
type class uint16

const (
	actionClass class = 1 << iota
	endingClass
	failingClass
	routineClass
	levelClass
	messageClass
	statusClass
	idClass
	claimClass
	chainClass
	blockClass
)

var classes = func() map[string]class {
	all := map[string]class{}
	for c, vocabularies := range map[class][]hashes.Vocabulary{
		actionClass: {hashes.TransactionWords, hashes.SendingVerbs, hashes.ActionWords, receiptWords},
		endingClass: {
			minedWords, revertedWords, successWords, doneWords,
			hashes.VocabularyOf("status undefined none null"),
		},
		failingClass: {failureWords, timeoutWords, hashes.VocabularyOf("timed gave giving not")},
		routineClass: {routineWords},
		levelClass:   {levelKeys},
		messageClass: {hashes.VocabularyOf("msg event")},
		statusClass:  {hashes.VocabularyOf("status state outcome success result")},
		idClass:      {hashes.VocabularyOf("id action hash")},
		blockClass:   {hashes.VocabularyOf("block")},
		claimClass:   {hashes.VocabularyOf("claim intent idempotency")},
		chainClass:   {hashes.VocabularyOf("chain chainid network connected running started")},
	} {
		for _, vocabulary := range vocabularies {
			for word := range vocabulary {
				all[word] |= c
			}
		}
	}
	return all
}()

// GlanceAt allocates nothing for most lines.
func GlanceAt(line []byte) Glance {
	g := Glance{line: line}
	var previous class
	for start := 0; start < len(line); {
		if letter := line[start] | 0x20; letter < 'a' || letter > 'z' {
			start++
			continue
		}
		end := hashes.WordEnd(line, start)
		c := classOf(line[start:end])
		switch {
		case c&chainClass != 0:
			g.ChainID = cmp.Or(g.ChainID, chainAt(line, start))
		case c == idClass && previous&(chainClass|blockClass) != 0,
			c&routineClass != 0 && isKey(line[end:]),
			c&statusClass != 0 && isHTTPStatus(line[end:]):
		default:
			g.classes |= c
		}
		previous = c
		start = end
	}
	return g
}

func classOf(word []byte) class {
	var lower [16]byte
	if len(word) < 2 || len(word) > len(lower) {
		return 0
	}
	for i, letter := range word {
		lower[i] = letter | 0x20
	}
	return classes[string(lower[:len(word)])]
}

// isKey takes what follows a word, and reports whether that was part of a field's name.
func isKey(rest []byte) bool {
	end := bytes.IndexAny(rest, ` "=`)
	return end >= 0 && (rest[end] == '=' || bytes.HasPrefix(rest[end:], []byte(`":`)))
}

// isHTTPStatus takes what follows the word "status".
func isHTTPStatus(rest []byte) bool {
	rest = bytes.TrimLeft(rest, `":= `)
	return len(rest) >= 3 && len(bytes.TrimLeft(rest[:3], "0123456789")) == 0
}

func (g Glance) has(c class) bool { return g.classes&c == c }

// MayGiveStatus is true of a line that has a status, other than HTTP's or a heartbeat's.
func (g Glance) MayGiveStatus() bool { return g.has(statusClass) && !g.has(routineClass) }

// MayReport is false if a line can be about no execution, unless it goes on from the lines just before it.
func (g Glance) MayReport() bool {
	isRoutine := g.has(routineClass) && !g.has(idClass)
	isLogged := g.line[0] != '{' || g.has(levelClass) || (g.has(messageClass) && (isRoutine || !g.has(statusClass)))
	switch {
	case !isLogged, g.has(claimClass), g.has(statusClass | idClass):
		return true
	case !g.has(actionClass):
		return false
	}
	// A failure with no hash matters only if the line says which execution it ends.
	mayEnd := g.has(endingClass) || g.has(failingClass|idClass) || g.has(failingClass|statusClass)
	return (mayEnd && !isRoutine) || mayHaveShortened(g.line)
}

func mayHaveShortened(line []byte) bool {
	hasEllipsis := bytes.Contains(line, []byte("..")) || bytes.Contains(line, []byte("…"))
	return hasEllipsis && bytes.Contains(line, []byte("0x"))
}

// MayHaveHash is false of a line whose only 32-byte values are plainly blocks' hashes.
func MayHaveHash(line []byte) bool {
	const digits = 2 * common.HashLength
	for at := hashes.IndexHex(line, digits); at >= 0; at = hashes.IndexHex(line, digits) {
		label := bytes.TrimRight(bytes.TrimSuffix(line[:at], []byte("0x")), `":= `)
		label = bytes.ToLower(label[max(0, len(label)-len("block_hash")):])
		if !bytes.HasSuffix(label, []byte("blockhash")) && string(label) != "block_hash" {
			return true
		}
		line = line[at+digits:]
	}
	return false
}
