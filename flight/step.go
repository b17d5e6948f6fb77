// Package flight keeps an agent's tamper-evident log, and proves single steps of it to others.
//
// A [Writer] records steps and seals them in signed batches. A [Log] reads the
// folder: it anchors batches on a chain, audits the whole, and makes a
// [Disclosure], which opens some fields of one step and nothing else. [Verify]
// checks a disclosure, or the evidence of an audit.
//
// The package opens no connection. It reaches a chain through a [Notary], an
// [AnchorReader] and a [ClaimChecker]. docs/flight-format.md gives the bytes.
package flight

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight/internal/limit"
	"github.com/reckon/reckon/flight/internal/merkle"
)

// Version is the format of the logs and proofs that this package writes.
const Version = 1

// A Kind is what sort of thing a step is.
type Kind string

// The kinds of step.
const (
	ToolCall    Kind = "tool"
	ModelCall   Kind = "model"
	Transaction Kind = "transaction"
)

// A Status is how the agent says that a step ended.
type Status string

// The statuses.
const (
	Success Status = "success"
	Failure Status = "failure"
	Pending Status = "pending"
)

// A step's hash has these as their places here, from 1.
var (
	kinds    = []Kind{ToolCall, ModelCall, Transaction}
	statuses = []Status{Success, Failure, Pending}
)

// Clear is what the agent says of a step that every disclosure of it shows.
type Clear struct {
	// Kind defaults to Transaction if there is a hash or a claim, and otherwise to ToolCall.
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// Time is kept to the millisecond, and defaults to now.
	Time time.Time `json:"time"`
	// Status defaults to Success.
	Status  Status      `json:"status"`
	TxHash  common.Hash `json:"txHash,omitzero"`
	ChainID uint64      `json:"chainId,omitzero"`
}

func (c *Clear) validate() error {
	switch {
	case !slices.Contains(kinds, c.Kind):
		return fmt.Errorf(`"kind" is %.20q: give "tool", "model" or "transaction"`, c.Kind)
	case !slices.Contains(statuses, c.Status):
		return fmt.Errorf(`"status" is %.20q: give "success", "failure" or "pending"`, c.Status)
	case c.Name == "":
		return errors.New(`"name" is missing`)
	case len(c.Name) > limit.Name || !utf8.ValidString(c.Name):
		return fmt.Errorf(`"name" must be valid Unicode of at most %d bytes`, limit.Name)
	case c.Time.UTC().Year() < 1970 || c.Time.UTC().Year() > 9999 || c.Time.Nanosecond()%1e6 != 0:
		return errors.New(`"time" must be in whole milliseconds, and from 1970 to 9999`)
	case c.ChainID > limit.Number:
		return errors.New(`"chainId" is too large`)
	}
	return nil
}

// An Entry is a step to record. Its last four fields are any JSON, stay hidden
// until they are disclosed, and are absent if empty or null.
type Entry struct {
	Clear
	Prompt json.RawMessage `json:"prompt,omitzero"`
	Args   json.RawMessage `json:"args,omitzero"`
	Result json.RawMessage `json:"result,omitzero"`
	Claim  json.RawMessage `json:"claim,omitzero"`
}

// Value is a hidden field's JSON, or nil.
func (e *Entry) Value(f Field) json.RawMessage {
	if i := slices.Index(fields[:], f); i >= 0 {
		return *e.values()[i]
	}
	return nil
}

func (e *Entry) values() [len(fields)]*json.RawMessage {
	return [...]*json.RawMessage{&e.Prompt, &e.Args, &e.Result, &e.Claim}
}

// A Step is an entry in its place in a log.
type Step struct {
	Entry
	Seq uint64
	// Prev is the Hash of the step before, and zero for the first.
	Prev, Hash common.Hash

	salts [len(fields)]Salt
}

// A Stub is a step with its hidden fields replaced by their commitments. It is what gets hashed.
type Stub struct {
	Seq uint64 `json:"seq"`
	Clear
	Prev        common.Hash `json:"prev"`
	Commitments Commitments `json:"commitments"`
}

func (s *Step) stub() Stub {
	stub := Stub{Seq: s.Seq, Clear: s.Clear, Prev: s.Prev}
	for i, commitment := range stub.Commitments.list() {
		*commitment = commitTo(fields[i], s.salts[i], *s.values()[i])
	}
	return stub
}

// hash is the step's leaf in its batch, and the next step's Prev.
func (s *Stub) hash() common.Hash {
	data := append(make([]byte, 0, 256+len(s.Name)), "reckon-flight-v1 step\x00"...)
	data = binary.BigEndian.AppendUint64(data, s.Seq)
	data = append(data, s.Prev[:]...)
	data = binary.BigEndian.AppendUint64(data, uint64(s.Time.UnixMilli()))
	data = append(data, byte(slices.Index(kinds, s.Kind)+1), byte(slices.Index(statuses, s.Status)+1))
	data = binary.BigEndian.AppendUint64(data, s.ChainID)
	data = append(data, s.TxHash[:]...)
	for _, commitment := range s.Commitments.list() {
		data = append(data, commitment[:]...)
	}
	return merkle.Leaf(append(data, s.Name...))
}
