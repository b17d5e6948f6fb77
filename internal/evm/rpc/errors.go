package rpc

import (
	"regexp"
	"strings"
	"time"
)

// A Kind says what can be concluded from a failed call.
type Kind int

const (
	// Unclear is an error that fits no other kind. It proves nothing.
	Unclear Kind = iota
	// Transient covers outages, rate limits and lagging nodes: ask again later.
	Transient
	// Unsupported means that the endpoint will never serve this request.
	Unsupported
	// Pruned means that the endpoint no longer holds that history or state.
	Pruned
	// TooWide means that a log query must cover fewer blocks.
	TooWide
	// NeedsAddress means that a log query must name its emitters.
	NeedsAddress
	// Reverted means that an eth_call ran, and failed.
	Reverted

	batchTooLarge
)

// An Error is why a call has no result. Its message never holds a URL's secrets.
type Error struct {
	Kind    Kind
	Message string
	// Data is the revert data, for Reverted.
	Data []byte

	retryAfter time.Duration
	// refused is set where waiting a few seconds is unlikely to help.
	refused bool
	// These say that it was refused for the rate or for the batch's size, or got no reply.
	overRate, overSize, timedOut bool
}

func (e *Error) Error() string { return e.Message }

// Lasting reports whether the endpoint answered that it cannot serve the
// request, as opposed to failing to answer.
func (e *Error) Lasting() bool {
	switch e.Kind {
	case Unsupported, Pruned, TooWide, NeedsAddress, Reverted:
		return true
	default:
		return false
	}
}

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
}

var (
	overLimit = anyOf(`rate.?limit`, `too many requests`, `per second`, `request limit`, `request rate`,
		`quota`, `capacity`, `compute units`)
	isLagging = anyOf(`indexing`, `beyond current head`, `header not found`, `unknown block`, `block not found`,
		`invalid block range params`, `cannot query unfinalized`)
)

// Providers overload their codes, so messages decide. The first match wins.
var messageKinds = []struct {
	kind    Kind
	pattern *regexp.Regexp
}{
	{Reverted, anyOf(`revert`, `invalid opcode`, `invalid jump`, `out of gas`, `evm error`, `stack underflow`,
		`insufficient funds`)},
	{Transient, overLimit},
	{batchTooLarge, anyOf(`batch`, `^response too large`)},
	{TooWide, anyOf(`reducing your block range`)},
	{Transient, isLagging},
	{Transient, anyOf(`timed? ?out`, `try again`, `no backend`, `busy`)},
	{Pruned, anyOf(`prun`, `missing trie`, `historical state`,
		`state .*(not |un)available`, `no state (available|found)`,
		`unknown state`, `metadata is not found`, `state histories`, `archive`, `BlockOutOfRange`)},
	{TooWide, anyOf(`range`, `(more than|at most) [\d,]+ (results|logs|blocks)`, `response (size|too large)`,
		`exceeds? (the )?(max|limit)`, `too many (logs|results|blocks)`)},
	{NeedsAddress, anyOf(`specify an address`)},
	{Unsupported, anyOf(`method .*(not|n't) `, `not (supported|whitelisted|allowed|implemented)`, `unsupported`)},
}

func classify(code int, message string) Kind {
	switch code {
	case 3:
		return Reverted
	case 4444:
		return Pruned
	case -32601:
		return Unsupported
	}
	for _, m := range messageKinds {
		if m.pattern.MatchString(message) {
			return m.kind
		}
	}
	switch code {
	case 429, -32002, -32005, -32007, -32012, -32016, -32055, -32603:
		return Transient
	}
	return Unclear
}

// FirstError is that of the first call that failed, or nil.
func FirstError(calls ...*Call) error {
	for _, call := range calls {
		if call.Err != nil {
			return call.Err
		}
	}
	return nil
}

// Outage is the first error that leaves a call unanswered, as opposed to refused, or nil.
func Outage(calls ...*Call) error {
	for _, call := range calls {
		if call.Err != nil && !call.Err.Lasting() {
			return call.Err
		}
	}
	return nil
}
