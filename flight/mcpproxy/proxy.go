// Package mcpproxy stands between an MCP client and its server, and records each tool call in a flight log.
//
// It forwards bytes unchanged and takes no part in a handshake, so it serves any revision of
// the protocol. A call is a pending step, on disk before the server sees it. Its outcome
// is a second step, on disk before the client sees it.
package mcpproxy

import (
	"errors"
	"fmt"
	"sync"

	"github.com/reckon/reckon/flight"
)

// A Recorder is a [flight.Writer], or something in front of one. Append must be safe for concurrent use.
type Recorder interface {
	Append(...flight.Entry) (first uint64, err error)
}

// A Proxy has the settings of both transports. Only Recorder is required.
type Proxy struct {
	Recorder Recorder
	// ChainID is the chain of a transaction whose call and answer name none.
	ChainID uint64
	// Sends and Reads are patterns of tools' names, as for [path.Match]. They overrule the proxy's own
	// view of which tools send transactions, and which only look them up. Reads wins.
	Sends, Reads []string
	// Warn is told of trouble as it happens, from any goroutine. The text may quote a peer.
	Warn func(string)
}

var errStopped = errors.New("the proxy has stopped")

// A tap sees the messages of one run of a proxy, and turns them into steps.
type tap struct {
	Proxy
	// running is held for reading while messages are dealt with, so that close comes after them all.
	running sync.RWMutex
	closed  bool

	// broken is closed once failure is set.
	broken   chan struct{}
	failure  error
	failOnce sync.Once

	mu      sync.Mutex
	waiting waitlist
	// readOnly has the tools that the server has listed as such.
	readOnly map[string]bool
}

func (p Proxy) newTap() *tap {
	if p.Warn == nil {
		p.Warn = func(string) {}
	}
	return &tap{Proxy: p, broken: make(chan struct{}), readOnly: map[string]bool{}}
}

// err is the recorder's failure, if there has been one.
func (t *tap) err() error {
	select {
	case <-t.broken:
		return t.failure
	default:
		return nil
	}
}

// record puts steps on disk. After one failure it refuses all else, so that the log has no hole in it.
func (t *tap) record(steps []flight.Entry) (first uint64, err error) {
	if len(steps) == 0 {
		return 0, nil
	}
	if t.err() == nil {
		if first, err = t.Recorder.Append(steps...); err != nil {
			t.failOnce.Do(func() {
				t.failure = fmt.Errorf("the recorder failed, so no more calls are forwarded: %w", err)
				close(t.broken)
			})
		}
	}
	return first, t.err()
}

// conclude records the outcomes that decide gives, which has the waitlist to itself.
// An answer is forwarded even if this fails: the tool has acted, and a client left in the dark would call it again.
func (t *tap) conclude(decide func() []outcome) {
	t.running.RLock()
	defer t.running.RUnlock()
	if !t.closed {
		t.recordOutcomes(decide)
	}
}

func (t *tap) recordOutcomes(decide func() []outcome) {
	t.mu.Lock()
	outcomes := decide()
	t.mu.Unlock()
	var steps []flight.Entry
	for _, o := range outcomes {
		steps = append(steps, t.stepsOf(o)...)
	}
	if _, err := t.record(steps); err != nil {
		for _, o := range outcomes {
			t.Warn(fmt.Sprintf("the outcome of step %d, %.80q, is not recorded", o.call.seq, o.call.tool))
		}
	}
}

// giveUp ends the wait for the requests that match.
func (t *tap) giveUp(match func(*request) bool, why outcome) {
	t.conclude(func() []outcome { return why.ofEach(t.waiting.removeAll(match)) })
}

// close gives every call that is still open its outcome, and returns the recorder's failure.
func (t *tap) close(reason string) error {
	t.running.Lock()
	defer t.running.Unlock()
	t.closed = true
	t.recordOutcomes(func() []outcome {
		return unanswered(reason).ofEach(t.waiting.removeAll(func(*request) bool { return true }))
	})
	return t.err()
}
