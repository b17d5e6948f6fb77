// Package triage keeps what operators have said of divergences. It is a log that
// is only added to, so that two who write at once lose nothing.
package triage

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Rejected stands for the verdict of a line that could not be read.
const Rejected = "rejected"

// A Subject is what gets acknowledged. With another verdict or another hash it is a new one, and open again.
type Subject struct {
	Source string      `json:"record"`
	ID     string      `json:"id"`
	TxHash common.Hash `json:"txHash,omitzero"`
	// Content stands in for the hash of an execution that has none, since records may share a name and an id.
	Content string `json:"content,omitzero"`
	Verdict string `json:"verdict"`
}

// A Note is one acknowledgement.
type Note struct {
	Note string    `json:"note"`
	By   string    `json:"by"`
	At   time.Time `json:"at"`
}

func (n Note) digest() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", n.Note, n.By, n.At.Unix()))
	return hex.EncodeToString(sum[:4])
}

// An Event acknowledges a subject, or takes notes on it back.
type Event struct {
	Subject
	// Undo is the digest of the latest note that its author had seen. A colleague's later one stands.
	Undo string `json:"undo,omitzero"`
	Note
}

// An Ack is the latest note on a subject, with those before it. It is never changed.
type Ack struct {
	Note
	Earlier []Note `json:"earlier"`
}

// after is the acknowledgement once an event has happened. Either may be nil.
func (a *Ack) after(e Event) *Ack {
	var notes []Note
	if a != nil {
		notes = append(slices.Clip(a.Earlier), a.Note)
	}
	if e.Undo == "" {
		return &Ack{e.Note, notes}
	}
	last := len(notes) - 1
	for i, note := range slices.Backward(notes) {
		if note.digest() == e.Undo && i == last {
			return nil
		} else if note.digest() == e.Undo {
			return &Ack{notes[last], notes[i+1 : last]}
		}
	}
	return a
}

// A Log is where events are kept.
type Log interface {
	// Append returns once the events would outlast this process.
	Append(events []Event) error
	// News returns the events since the last call, or with whole all that there now are.
	News() (events []Event, whole bool, err error)
	// Scope is what the log calls a record.
	Scope(source string) string
}

// A Book is a log, read. It is safe for concurrent use.
type Book struct {
	log  Log
	mu   sync.Mutex
	acks map[Subject]*Ack
}

// NewBook reads nothing yet.
func NewBook(log Log) *Book { return &Book{log: log} }

// Refresh takes in what anyone has added, and reports whether there was anything.
func (b *Book) Refresh() (changed bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	events, whole, err := b.log.News()
	if err != nil || (len(events) == 0 && !whole) {
		return false, err
	}
	// The old map may be in use.
	acks := map[Subject]*Ack{}
	if !whole {
		maps.Copy(acks, b.acks)
	}
	for _, e := range events {
		acks[e.Subject] = acks[e.Subject].after(e)
	}
	b.acks = acks
	return true, nil
}

// Write adds one event for each subject.
func (b *Book) Write(subjects []Subject, note Note, undo bool) error {
	var events []Event
	find := b.finder()
	for _, s := range subjects {
		under, ack := find(s)
		if s.Source = under.Source; !undo {
			events = append(events, Event{Subject: s, Note: note})
		} else if ack != nil {
			events = append(events, Event{under, ack.digest(), note})
		}
	}
	return b.log.Append(events)
}

// Lookup returns a function that finds a subject's acknowledgement, or nil, as things stand now.
func (b *Book) Lookup() func(Subject) *Ack {
	find := b.finder()
	return func(s Subject) *Ack {
		_, ack := find(s)
		return ack
	}
}

// finder also gives the subject that the acknowledgement is kept under: one with no content stands for any.
func (b *Book) finder() func(Subject) (Subject, *Ack) {
	b.mu.Lock()
	defer b.mu.Unlock()
	acks := b.acks
	return func(s Subject) (Subject, *Ack) {
		if s.Source = b.log.Scope(s.Source); acks[s] == nil {
			s.Content = ""
		}
		return s, acks[s]
	}
}
