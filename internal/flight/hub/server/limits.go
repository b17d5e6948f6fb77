package server

import (
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/time/rate"

	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/render/show"
)

const (
	// A reverse proxy on this machine speaks for many callers, so loopback gets this multiple of an address's rate.
	loopbackShare = 100
	// agentRate is how many batches or proofs an agent may add in a second.
	agentRate = 20
	// A bucket holds burstSeconds of its rate, and at least a few full requests.
	burstSeconds = 5
	minBurst     = 4 * hub.MaxPosted
)

// limits are token buckets that are charged after the fact, and refuse while they are in debt.
// An agent's is charged only for what is new, so replaying its headers cannot lock it out.
type limits struct {
	rate    int
	mu      sync.Mutex
	buckets map[any]*rate.Limiter
	swept   time.Time
}

func newLimits(perSecond int) *limits {
	return &limits{rate: perSecond, buckets: map[any]*rate.Limiter{}}
}

// caller is the request's address, or its network for IPv6, where one host has a whole /64.
func caller(r *http.Request) netip.Addr {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr) // all that have none share a bucket
	address := remote.Addr().Unmap()
	if network, err := address.Prefix(64); err == nil && !address.IsLoopback() {
		return network.Addr()
	}
	return address
}

// bucket is that of a netip.Addr or of a common.Address.
func (l *limits) bucket(who any, now time.Time) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.swept) > time.Minute {
		maps.DeleteFunc(l.buckets, func(_ any, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(b.Burst()) })
		l.swept = now
	}
	if l.buckets[who] == nil {
		perSecond := agentRate
		if address, ok := who.(netip.Addr); ok && address.IsLoopback() {
			perSecond = loopbackShare * l.rate
		} else if ok {
			perSecond = l.rate
		}
		l.buckets[who] = rate.NewLimiter(rate.Limit(perSecond), max(burstSeconds*perSecond, minBurst))
	}
	return l.buckets[who]
}

func (l *limits) admit(who any, now time.Time) error {
	b := l.bucket(who, now)
	short := 1 - b.TokensAt(now)
	if short <= 0 {
		return nil
	}
	message := fmt.Sprintf("one address may send %.0f requests and headers a second", b.Limit())
	if agent, ok := who.(common.Address); ok {
		message = fmt.Sprintf("%s may add %d batches and proofs a second", show.Hex(agent), agentRate)
	}
	retryAfter := time.Duration(1+short/float64(b.Limit())) * time.Second
	return &hub.Refusal{Status: http.StatusTooManyRequests, Message: message, RetryAfter: retryAfter}
}

func (l *limits) charge(who any, n int, now time.Time) { l.bucket(who, now).ReserveN(now, n) }
