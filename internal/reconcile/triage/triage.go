// Package triage keeps what operators have said of divergences. It is a log that
// is only added to, so that two who write at once lose nothing.
package triage

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"
)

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

// A Log is where events are kept.
type Log interface {
	// Append returns once the events would outlast this process.
	Append(events []Event) error
	// News returns the events since the last call, or with whole all that there now are.
	News() (events []Event, whole bool, err error)
	// Scope is what the log calls a record.
	Scope(source string) string
}
