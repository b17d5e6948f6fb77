package rpc

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
)

// paceFor sends requests of two calls at the pacer's rate, to an endpoint that takes a millisecond to answer.
// It counts the calls. The time is simulated.
func paceFor(t *testing.T, span time.Duration, takes func(calls int) bool) (taken, refused int) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer(firstRate, time.Second)
		for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(time.Millisecond) {
			calls := p.fit(2)
			p.wait(t.Context(), calls)
			if takes(calls) {
				taken += calls
				p.note(calls, 0)
			} else {
				refused += calls
				p.note(0, calls)
			}
		}
	})
	return taken, refused
}

func TestStrayRefusalsDoNotWearThePaceDown(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		taken, _ := paceFor(t, time.Minute, func(int) bool { return random.IntN(20) > 0 })
		// That is half of what would be taken with no pacing at all.
		if taken < 57_000 {
			t.Errorf("seed %d: %d calls were taken in a minute", seed, taken)
		}
	}
}

func TestThePaceStaysNearALimit(t *testing.T) {
	limiters := map[string]func(limit int) func(int) bool{
		"counted by the second": func(limit int) func(int) bool {
			spent := map[int64]int{}
			return func(calls int) bool {
				second := time.Now().Unix()
				if spent[second]+calls > limit {
					return false
				}
				spent[second] += calls
				return true
			}
		},
		"a bucket of tokens": func(limit int) func(int) bool {
			bucket := rate.NewLimiter(rate.Limit(limit), limit)
			return func(calls int) bool { return bucket.AllowN(time.Now(), calls) }
		},
	}
	for name, newLimiter := range limiters {
		for _, limit := range []int{5, 25, 300} {
			taken, refused := paceFor(t, 2*time.Minute, newLimiter(limit))
			if taken < 120*limit*3/4 || refused > taken/3 {
				t.Errorf("%s, %d a second: %d calls were taken, and %d refused", name, limit, taken, refused)
			}
		}
	}
}
