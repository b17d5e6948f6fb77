// Package reconcile judges what an agent reported against evidence from the chain.
//
// Nothing here does I/O or reads a clock. [Judge] is a pure function of an
// [Execution] and its [Evidence], [Needs] says what evidence it still lacks, and
// [Link] finds what only shows across executions, such as a payment made twice.
package reconcile

import (
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// A Status is what the agent says became of an execution.
type Status string

// The statuses of a record.
const (
	StatusSuccess Status = "success"
	StatusFailure Status = "failure"
	StatusPending Status = "pending"
)

// An Execution is one thing that the agent reported. A zero field was not given.
type Execution struct {
	// Source is the record that it came from, and Line where it last appeared.
	Source string
	ID     string
	Line   int32
	// Attempt counts, from 0, the hashes that this ID has carried. Superseded is
	// set on all but the last.
	Attempt    int32
	Superseded bool
	// ReadOnly says that no transaction was intended.
	ReadOnly bool
	Agent    common.Address

	// Time is the last that was reported, and Began the first.
	Time, Began time.Time
	ChainID     uint64
	Action      string
	Status      Status
	TxHash      common.Hash
	Error       string
	Nonce       *uint64
	// Authorization is for a payment by EIP-3009, as x402 makes. The claim names its token.
	Authorization *Authorization
	// Operation is for a user operation, whose nonce is not the account's.
	Operation *Operation
	// OrderUID names an intent, in hex: by CoW's uid, or by its hash. With no transaction given, TxHash is its hash.
	OrderUID string
	// AfterBlock was the head before anything was sent, so the action can only be in a later block.
	AfterBlock uint64
	// Reference is the invoice, order or job that a log names beside the action. It changes no verdict.
	Reference string
	// Intent is an idempotency key: it should land at most once.
	Intent      string
	Claim       *Claim
	ExpectedOut *Quote

	// Swept is set, in place of Status, on an action found on chain that nobody reported.
	Swept *Swept
}

// An Authorization names a signed EIP-3009 payment.
type Authorization struct {
	Nonce common.Hash
	// ValidBefore is in Unix seconds, as it was signed. Zero means that it is not known.
	ValidBefore uint64
}

// An Operation is the nonce of an ERC-4337 user operation, with its key, at its EntryPoint.
type Operation struct {
	EntryPoint common.Address
	Nonce      *big.Int
}

// Swept places an action found by a sweep.
type Swept struct {
	// Action is its place in the transaction, from [Actions].
	Action string
	// NoRecord is set when there is no record that it could be missing from.
	NoRecord bool
}

// Key identifies the execution within its source.
func (e *Execution) Key() string { return strconv.Itoa(int(e.Attempt)) + ":" + e.ID }

// HasHash reports whether the agent named a transaction.
func (e *Execution) HasHash() bool { return e.TxHash != common.Hash{} }

func (e *Execution) namesOnlyOrder() bool { return strings.HasPrefix(e.OrderUID, e.TxHash.Hex()) }

// NeedsTx reports whether judging it takes the transaction, whatever the receipt shows.
func (e *Execution) NeedsTx() bool {
	return e.Status != StatusSuccess || e.Claim != nil || e.Intent != "" || e.hasOtherAttempts()
}

func (e *Execution) hasOtherAttempts() bool { return e.Attempt > 0 || e.Superseded }

// A Quote is what the agent expected a trade to return. A zero Asset is the native one.
type Quote struct {
	Asset  common.Address
	Amount *big.Int
}

// A Policy is the operator's settings for judging.
type Policy struct {
	// Agents stand in for an execution that names none.
	Agents []common.Address
	// Grace is how long after its time an unknown hash is only pending.
	Grace time.Duration
	// Strict refuses attribution that is only indicated.
	Strict bool
	Trust  Trust
	// Names replace addresses in a result's sentences.
	Names map[common.Address]string
}

// DefaultGrace is the usual Policy.Grace.
const DefaultGrace = 10 * time.Minute

// Trust names contracts to be believed like the canonical ones of their kind.
type Trust struct {
	Stations, EntryPoints, Forwarders, Multicalls []common.Address
}

// AgentsOf lists the wallets that could have performed e. With none, attribution is skipped.
func (p Policy) AgentsOf(e *Execution) []common.Address {
	if e != nil && e.Agent != (common.Address{}) {
		return []common.Address{e.Agent}
	}
	return p.Agents
}
