package rpc

import (
	"fmt"
	"sync/atomic"
)

// A Budget is the most calls that some clients may make in all. A nil one has no limit.
type Budget struct {
	Max   int64
	spent atomic.Int64
}

// spend takes calls that are about to be sent, or says why they may not be.
func (b *Budget) spend(calls int) *Error {
	if b == nil || b.spent.Add(int64(calls)) <= b.Max {
		return nil
	}
	b.refund(calls)
	message := fmt.Sprintf("the %d calls that --max-calls allows are spent", b.Max)
	return &Error{Kind: Transient, Message: message, refused: true}
}

func (b *Budget) refund(calls int) {
	if b != nil {
		b.spent.Add(-int64(calls))
	}
}

// Usage is what a client has asked of its endpoint.
type Usage struct {
	// Calls counts those that were sent, less those that were Refused for the rate, or for their batch's size.
	Calls   int64 `json:"calls"`
	Refused int64 `json:"refusedCalls"`
}

// Usage is since the client was made.
func (c *Client) Usage() Usage { return Usage{Calls: c.calls.Load(), Refused: c.refused.Load()} }

// count takes a request that has been sent.
func (c *Client) count(calls []*Call) {
	taken := 0
	refused := 0
	billed := len(calls)
	for _, call := range calls {
		switch {
		case call.Err != nil && call.Err.overRate:
			refused++
			billed--
		case call.Err != nil && (call.Err.overSize || call.Err.Kind == batchTooLarge):
			taken++ // as far as the rate goes
			billed--
		case call.Err == nil || call.declined:
			taken++
		}
	}
	c.calls.Add(int64(billed))
	c.refused.Add(int64(refused))
	c.options.Budget.refund(len(calls) - billed)
	if taken+refused == 0 {
		return // an outage says nothing of the rate
	}
	before := c.pacer.rate()
	c.pacer.note(taken, refused)
	if after := c.pacer.rate(); after != before {
		c.limits.learnRate(after)
	}
}
