// Package problems lists the faults that a process works around, so that it can show them and go on.
package problems

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

// A List has at most one problem for each topic. It is safe for concurrent use.
type List struct {
	// StorePath is named in the store's errors.
	StorePath string
	// StoreRecovers lets a success clear the store's last error. It suits a process that runs for months.
	StoreRecovers bool

	mu      sync.Mutex
	byTopic map[string]string
}

// Set replaces a topic's problem, or with nil clears it.
func (l *List) Set(topic string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		delete(l.byTopic, topic)
		return
	}
	if l.byTopic == nil {
		l.byTopic = map[string]string{}
	}
	l.byTopic[topic] = err.Error()
}

// StoreRead takes the outcome of a read. The store is a cache, so work goes on without it.
func (l *List) StoreRead(err error) { l.store("read", err) }

// StoreWrite takes the outcome of a write.
func (l *List) StoreWrite(err error) { l.store("write", err) }

func (l *List) store(verb string, err error) {
	if err != nil {
		l.Set("store "+verb, fmt.Errorf("cannot %s the store %s: %w", verb, l.StorePath, err))
	} else if l.StoreRecovers {
		l.Set("store "+verb, nil)
	}
}

// All lists them in alphabetical order.
func (l *List) All() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Values(l.byTopic))
}
