package rpc

import (
	"context"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/app/wait"
)

var errInterrupted = &Error{Kind: Transient, Message: "interrupted"}

// health decides, for all of a client's requests at once, when to wait and when to give up.
type health struct {
	patience time.Duration

	mu           sync.Mutex
	lastAnswer   time.Time
	failingSince time.Time
	notBefore    time.Time
	down         *Error
}

// admit waits out any Retry-After, and returns how long the next request may take.
func (h *health) admit(ctx context.Context, timeout time.Duration) (time.Duration, *Error) {
	h.mu.Lock()
	down := h.down
	notBefore := h.notBefore
	failingSince := h.failingSince
	h.mu.Unlock()
	if down != nil {
		return 0, down
	}
	if !wait.For(ctx, time.Until(notBefore)) {
		return 0, errInterrupted
	}
	if failingSince.IsZero() {
		return timeout, nil
	}
	return min(timeout, max(timeout/8, h.patience-time.Since(failingSince))), nil
}

func (h *health) isUp() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.down == nil
}

func (h *health) answered() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastAnswer = time.Now()
	h.failingSince = time.Time{}
}

// failed notes a request that got no answer, and reports whether the endpoint is now down.
func (h *health) failed(err *Error, sent time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failingSince.IsZero() {
		h.failingSince = latest(sent, h.lastAnswer)
	}
	h.notBefore = latest(h.notBefore, time.Now().Add(err.retryAfter))
	if h.down == nil && h.notBefore.Sub(h.failingSince) >= h.patience {
		h.down = err
	}
	return h.down != nil
}

// exhausted notes a request that used up its attempts. If nothing else was
// answered meanwhile, the endpoint is down.
func (h *health) exhausted(err *Error, began time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lastAnswer.Before(began) {
		h.down = err
	}
}

func (h *health) revive() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.down != nil && time.Now().After(h.notBefore) {
		h.down, h.failingSince = nil, time.Time{}
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
