package watch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/watch/alert"
)

// This file alerts on whatever keeps the watcher from seeing: no news must mean no trouble.

// A healthLook gathers the notices that one snapshot calls for, and words only those that the last look did not.
type healthLook struct {
	*observer
	now     time.Time
	holds   map[[2]string]bool
	notices []store.Notice
}

func (l *healthLook) isNew(key, value string) bool {
	l.holds[[2]string{key, value}] = true
	return !l.said[[2]string{key, value}]
}

func (l *healthLook) raise(key, value string, a func() alert.Alert) *store.Notice {
	if !l.isNew(key, value) {
		return &store.Notice{}
	}
	l.notices = append(l.notices, l.once(key, value, a()))
	return &l.notices[len(l.notices)-1]
}

func (o *observer) lookAtHealth(s *engine.Snapshot, now time.Time) {
	l := &healthLook{observer: o, now: now, holds: map[[2]string]bool{}}
	answering := map[uint64]bool{}
	for i, ep := range s.Endpoints {
		if answering[ep.ChainID] = answering[ep.ChainID] || ep.Up; ep.Up || ep.Error != "" {
			key := fmt.Sprint("endpoint ", i, " ", ep.Name)
			l.outage(key, "the endpoint "+ep.Name, cmp.Or(ep.Error, l.stalled(key, ep)))
		}
	}
	for _, c := range s.Sweeps {
		where := checkreport.Swept(c)
		key := fmt.Sprintf("sweep %d %x", c.ChainID, c.Agent)
		// An endpoint's outage is told once, and not again for each wallet.
		if c.ChainID != 0 && (allUp(s) || answering[c.ChainID]) {
			l.outage(key, "the search for what "+where+" does", c.Error)
			l.gaps(s, c)
		}
		if c.Span != nil && l.isNew(key, "begun") {
			o.Log.Info("watching", "wallet", show.Hex(c.Agent), "chain", chains.Known(c.ChainID).Name, "fromBlock", c.Span.From)
		}
	}
	if allUp(s) && (s.Waiting == 0 || s.UncheckedCause != "") {
		l.outage("checking", "the check of some executions", s.UncheckedCause)
	}
	l.outage("reading", "reading a record or the store", strings.Join(s.Problems, "; "))
	for _, source := range s.Sources {
		var why string
		if slices.Contains(s.Awaited, source) {
			why = source + " does not exist: check the path, or start the agent"
		}
		l.outage("record "+source, "the record "+checkreport.Name(source), why)
	}
	for _, r := range s.OpenRejections() {
		l.problem(fmt.Sprintf("rejected %q %q", r.Source, r.ID), "a line of "+checkreport.Name(r.Source)+" cannot be read", checkreport.Rejection(r))
	}
	for _, f := range s.Flights {
		if f.Faults() > 0 {
			l.problem(fmt.Sprintf("audit %q %s", f.Dir(), f.Audit.Findings[0].Text), "a flight log fails its audit", flightreport.FlightFaults(&f))
		}
	}
	l.silences(s)
	l.remarks(s)
	if o.tell(l.notices...) {
		o.said = l.holds
	}
}

// gaps alerts on those that stay. The sweep tries each again, at growing intervals.
func (l *healthLook) gaps(s *engine.Snapshot, c sweep.Coverage) {
	where := checkreport.Swept(c)
	var failure error
	since := map[uint64]time.Time{}
	for _, gap := range c.Gaps {
		since[gap.From] = cmp.Or(l.gapsSince[c.Key][gap.From], l.now)
		mayPass := gap.Len() <= sweep.ShortGap && l.now.Sub(since[gap.From]) < l.DownAfter
		if mayPass || s.Asked.AllowGaps {
			continue
		}
		remedy := checkreport.Remedy(c) + ", or pass --allow-gaps"
		key := fmt.Sprintf("sweep %d %x gap %d", c.ChainID, c.Agent, gap.From)
		l.problem(key, "some of what "+where+" did may be missed", gap.String()+"; "+remedy)
		failure = cmp.Or(failure, fmt.Errorf("%s; %s", gap, remedy))
	}
	l.gapsSince[c.Key] = since
	l.report("covering every block for "+where, failure)
}

// stallAfter is far longer than any well-known chain goes without a block. Another chain may well be idle.
const stallAfter = 10 * time.Minute

// A head is an endpoint's latest block, and when that was first seen.
type head struct {
	number uint64
	since  time.Time
}

// stalled is why an endpoint that answers is as good as down, or "".
func (l *healthLook) stalled(key string, ep endpoints.Status) string {
	if h, known := l.heads[key]; !known || h.number != ep.Head {
		l.heads[key] = head{ep.Head, l.now}
	} else if l.now.Sub(h.since) > stallAfter && chains.Known(ep.ChainID).PublicRPC != "" {
		return fmt.Sprintf("it has been at block %s since %s", show.Number(h.number), show.Time(h.since))
	}
	return ""
}

// remarks are for the log alone.
func (l *healthLook) remarks(s *engine.Snapshot) {
	for _, note := range s.Notes {
		if l.isNew("note", note) {
			l.Log.Info("reading", "note", note)
		}
	}
}

func (l *healthLook) problem(key, title, text string) {
	l.raise(key, "yes", func() alert.Alert { return alert.Alert{Kind: alert.Problem, Title: title, Text: text} })
}

// outage alerts once something has failed for DownAfter, and again when it works. why is empty while it does.
func (l *healthLook) outage(key, what, why string) {
	since, was := l.failing[key]
	if why == "" {
		if delete(l.failing, key); was {
			l.report(what, nil)
			l.report(writing, l.store.HurryJobs(l.now))
		}
		l.raise(key, "up", func() alert.Alert {
			return alert.Alert{Kind: alert.Recovered, Title: what + " works again", Text: "The watcher is catching up on all that it missed."}
		}).After = "down"
		return
	}
	since = cmp.Or(since, l.now)
	l.report(what, errors.New(why))
	if l.failing[key] = since; l.now.Sub(since) >= l.DownAfter {
		l.raise(key, "down", func() alert.Alert {
			return alert.Alert{Kind: alert.Down, Title: what + " has been failing since " + show.Time(since), Text: why}
		})
	}
}

// silences are of records alone: a wallet may well be idle.
func (l *healthLook) silences(s *engine.Snapshot) {
	for _, source := range s.Sources {
		if latest := cmp.Or(s.Latest[source], l.since); l.MaxAge > 0 && l.now.Sub(latest) > l.MaxAge {
			l.raise("silent "+source, fmt.Sprint(latest.UnixMilli()), func() alert.Alert {
				return alert.Alert{Kind: alert.Silent, Title: checkreport.Name(source) + " has gone silent", Text: fmt.Sprintf("%s has had nothing new since %s.", source, show.Time(latest))}
			})
		}
	}
}
