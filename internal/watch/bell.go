package watch

import "sync"

// A bell wakes all who are waiting for it.
type bell struct {
	mu   sync.Mutex
	rung chan struct{}
}

// next is closed at the next ring. Take it before looking, and no ring is missed.
func (b *bell) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rung == nil {
		b.rung = make(chan struct{})
	}
	return b.rung
}

func (b *bell) ring() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rung != nil {
		close(b.rung)
		b.rung = nil
	}
}
