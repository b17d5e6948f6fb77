package endpoints

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
)

// A Set is the endpoints that serve one chain, as they stood at one moment.
type Set struct {
	ChainID uint64
	// Conns are in order of preference. If there are none, Outage says why.
	Conns  []Conn
	Outage string
	// Doubt, if set, is why an execution that names no chain may be on another.
	Doubt string
	// Reorgs counts those that the endpoints have been seen to go through.
	Reorgs int
	// Poll is how often the preferred endpoint's head is read,
	// and Retry how soon it may be asked again after a failure.
	Poll, Retry time.Duration
}

// Served reports whether any endpoint answers for the chain.
func (s *Set) Served() bool { return len(s.Conns) > 0 }

// Primary is the preferred endpoint of a set that is served.
func (s *Set) Primary() Conn { return s.Conns[0] }

// Set returns the endpoints of a chain. A chainID of zero stands for one that is not known, and is never served.
func (t *Tracker) Set(chainID uint64) *Set {
	t.mu.Lock()
	defer t.mu.Unlock()
	set := &Set{ChainID: chainID}
	_, set.Doubt = t.defaultChain()
	var down, elsewhere []string
	for _, ep := range t.endpoints {
		name := ep.client.Name()
		switch {
		case ep.up() && ep.tip.ChainID == chainID:
			if !set.Served() {
				set.Poll = t.pollInterval(ep)
				set.Retry = t.retryInterval(ep)
			}
			set.Reorgs += ep.reorgs
			conn := Conn{Client: ep.client, Tip: ep.tip, Instance: ep.instance.ID, Facts: ep.facts}
			set.Conns = append(set.Conns, conn)
		case ep.chainID() != 0 && ep.chainID() != chainID:
			elsewhere = append(elsewhere, name+" serves "+chains.Known(ep.chainID()).Name)
		case ep.err != nil:
			down = append(down, name+": "+ep.err.Error())
		default:
			down = append(down, name+": no answer yet")
		}
	}
	if !set.Served() {
		set.Outage = t.whyUnserved(chainID, down, elsewhere)
	}
	return set
}

func (t *Tracker) whyUnserved(chainID uint64, down, elsewhere []string) string {
	switch {
	case len(down) > 0:
		return "no endpoint answered: " + strings.Join(down, "; ")
	case chainID == 0 && len(elsewhere) > 0:
		return "it names no chain, and the endpoints serve several: pass --chain"
	case chainID == 0:
		return "it names no chain, and no endpoint is given: pass --rpc URL or --chain NAME"
	}
	why := "no endpoint serves " + chains.Known(chainID).Name
	if len(elsewhere) > 0 && len(t.pool.Clients) > 0 {
		why += " (" + strings.Join(elsewhere, ", ") + ")"
	}
	return why + ": pass --rpc URL"
}

// maxLag is how far the preferred endpoint may trail another before it counts as stuck.
const maxLag = time.Minute

// Freshest is the set with first the endpoint that has come furthest, if the preferred one is stuck.
func (s *Set) Freshest() *Set {
	if !s.Served() {
		return s
	}
	best := slices.MaxFunc(s.Conns, func(a, b Conn) int {
		return cmp.Compare(a.Tip.Head.Timestamp, b.Tip.Head.Timestamp)
	})
	if best.Tip.Head.Time().Sub(s.Primary().Tip.Head.Time()) <= maxLag {
		return s
	}
	fresh := *s
	others := slices.DeleteFunc(slices.Clone(s.Conns), func(c Conn) bool { return c.Client == best.Client })
	fresh.Conns = append([]Conn{best}, others...)
	return &fresh
}
