package record

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"regexp"
)

// A Rejection is a line that could not be read. The other lines still load.
type Rejection struct {
	// ID comes from the line's content, so it stays the same as the file grows.
	ID     string `json:"id"`
	Source string `json:"source"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
	// Unique is set if the line has a hash, a UUID or a timestamp, so that ID means this line in any record.
	Unique bool `json:"-"`
}

// Reject notes a line that could not be read.
func (r *Record) Reject(line int, content []byte, reason string) {
	r.addRejection(newRejection(line, content, reason))
}

func (r *Record) addRejection(rejection Rejection) {
	rejection.Source = r.source
	r.Rejected = append(r.Rejected, rejection)
}

var uniqueValue = regexp.MustCompile(`(?i)\b(` +
	`(0x)?[0-9a-f]{64}\b|` +
	`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|` +
	`\d{4}-\d\d-\d\d[t ]\d\d:\d\d)`)

// maxSearched bounds the search for a unique value, since a line may have megabytes.
const maxSearched = 1024

func newRejection(line int, content []byte, reason string) Rejection {
	sum := sha256.Sum256(bytes.TrimSpace(content))
	return Rejection{
		ID:     fmt.Sprintf("rejected-%x", sum[:6]),
		Line:   line,
		Reason: reason,
		Unique: uniqueValue.Match(content[:min(len(content), maxSearched)]),
	}
}
