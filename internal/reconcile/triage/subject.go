package triage

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// Rejected stands for the verdict of a line that could not be read.
const Rejected = "rejected"

// Noted stands for the verdict under a note that acknowledges nothing.
const Noted = "note"

// RiskSource stands for the record of a risk.
const RiskSource = "risk"

// RiskSubject is a risk as it is acknowledged.
func RiskSubject(id, kind string) Subject {
	return Subject{Source: RiskSource, ID: id, Fingerprint: id, Verdict: kind}
}

// A Subject is what gets acknowledged. With another verdict or another hash it is a new one, and open again.
type Subject struct {
	Source string      `json:"record"`
	ID     string      `json:"id"`
	TxHash common.Hash `json:"txHash,omitzero"`
	// Content stands in for the hash of an execution that has none, since records may share a name and an id.
	Content string `json:"content,omitzero"`
	// Fingerprint recognises the subject in another record. It is empty if too little was reported for that,
	// and in the notes of earlier releases.
	Fingerprint string `json:"fingerprint,omitzero"`
	Verdict     string `json:"verdict"`
}

// ExecutionSubject is an execution as it is acknowledged under a verdict.
func ExecutionSubject(x *reconcile.Execution, verdict reconcile.Verdict) Subject {
	s := Subject{Source: x.Source, ID: x.ID, TxHash: x.TxHash, Verdict: string(verdict)}
	content := shortDigest("%x %q %s", x.Agent, x.Action, x.Claim.Fingerprint())
	if x.HasHash() {
		s.Fingerprint = content
		return s
	}
	// The content alone could be any of a recurring payment's.
	s.Content = content
	switch {
	case x.Intent != "":
		s.Fingerprint = shortDigest("%s %q", content, x.Intent)
	case isReported(x.Time):
		s.Fingerprint = shortDigest("%s %d", content, x.Time.UnixMilli())
	}
	return s
}

// LineSubject is a rejected line as it is acknowledged.
func LineSubject(r record.Rejection) Subject {
	s := Subject{Source: r.Source, ID: r.ID, Verdict: Rejected}
	if r.Unique {
		s.Fingerprint = strings.TrimPrefix(r.ID, "rejected-")
	}
	return s
}

// isReported is false for a time that is only when the line arrived, which differs from one process to the next.
// The two can be told apart, since a reported time is always in UTC and the clock's never is.
func isReported(t time.Time) bool { return !t.IsZero() && t.Location() == time.UTC }

func shortDigest(format string, values ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, format, values...))
	return hex.EncodeToString(sum[:6])
}

// A key is what a note and its subject always share.
type key struct {
	id      string
	txHash  common.Hash
	verdict string
}

func (s Subject) key() key {
	// A transaction's generated id depends on which of its lines the record starts with.
	if s.hasHash() && isGenerated(s.ID) {
		return key{txHash: s.TxHash, verdict: s.Verdict}
	}
	return key{id: s.ID, txHash: s.TxHash, verdict: s.Verdict}
}

func (s Subject) hasHash() bool { return s.TxHash != common.Hash{} }

// isGenerated reports whether an id has the form that a line with none is given.
func isGenerated(id string) bool { return len(id) == 16 && strings.Trim(id, "0123456789abcdef") == "" }

// covers reports whether a note on noted applies to s, which has the same key.
func (noted Subject) covers(s Subject, sameRecord bool) bool {
	sameFingerprint := s.Fingerprint != "" && s.Fingerprint == noted.Fingerprint
	switch {
	case sameFingerprint:
		return true
	case s.Verdict == Rejected:
		return sameRecord || s.Fingerprint != ""
	case !s.hasHash():
		// A rotated record keeps its name, and its ids may start again.
		knownToDiffer := s.Fingerprint != "" && noted.Fingerprint != ""
		sameContent := noted.Content == s.Content || noted.Content == ""
		return sameRecord && sameContent && !knownToDiffer
	case noted.ID == s.ID:
		return sameRecord || noted.Fingerprint == ""
	default:
		// Earlier releases made a row of each status that a transaction went through, and the note may be on any.
		return sameRecord && noted.Fingerprint == "" && isAboutOutcome(s.Verdict)
	}
}

// isAboutOutcome is true of the verdicts that compare a status with the whole transaction.
func isAboutOutcome(verdict string) bool {
	v := reconcile.Verdict(verdict)
	return v == reconcile.FalsePositive || v == reconcile.FalseNegative || v == reconcile.Phantom
}
