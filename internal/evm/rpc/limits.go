package rpc

import (
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// A limit that the endpoint stated is believed for longer than one that was found by trying.
// Both are then forgotten, since plans change and a fault can look like a limit.
const (
	statedLife  = time.Hour
	guessedLife = 5 * time.Minute
	rateLife    = 24 * time.Hour
)

// A limit is a learned value, for as long as it is believed.
type limit struct {
	Value uint64    `json:"value"`
	Until time.Time `json:"until"`
}

// get is 0 if there is none.
func (l limit) get() uint64 {
	if time.Now().After(l.Until) {
		return 0
	}
	return l.Value
}

func (l *limit) lower(value uint64, life time.Duration) {
	if known := l.get(); known == 0 || value < known {
		*l = limit{value, time.Now().Add(life)}
	}
}

// limits are all that has been learned of an endpoint.
type limits struct {
	Batch    limit `json:"batch,omitzero"`
	LogRange limit `json:"logRange,omitzero"`
	// NeedsAddress is 1 if a log query must name its emitters.
	NeedsAddress limit `json:"needsAddress,omitzero"`
	// Rate is the pacer's, as it last was.
	Rate limit `json:"rate,omitzero"`
}

// A limitBook holds an endpoint's limits, and keeps them in a file between runs. It is safe for concurrent use.
type limitBook struct {
	// path is "" to keep none.
	path string

	mu sync.Mutex
	limits
}

// load starts with none if the file cannot be read, since they can all be learned again.
func (b *limitBook) load() {
	text, err := os.ReadFile(b.path)
	if err != nil || json.Unmarshal(text, &b.limits) != nil {
		b.limits = limits{}
	}
}

func (b *limitBook) get() limits {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.limits
}

func (b *limitBook) learn(change func(*limits)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.limits
	change(&b.limits)
	if b.path == "" || b.limits == before {
		return
	}
	// A limit that cannot be kept is only learned again.
	text, _ := json.Marshal(b.limits)
	_ = os.MkdirAll(filepath.Dir(b.path), 0o700)
	_ = os.WriteFile(b.path, text, 0o600)
}

// learnRate keeps a rate that differs much from the one that is kept. Zero is no limit.
func (b *limitBook) learnRate(perSecond float64) {
	value := uint64(math.Ceil(perSecond))
	if value == 0 {
		value = fullRate
	}
	b.learn(func(l *limits) {
		if kept := l.Rate.get(); value > 2*kept || value < kept-kept/8 {
			l.Rate = limit{value, time.Now().Add(rateLife)}
		}
	})
}
