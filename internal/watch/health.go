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

// This file alerts on whatever keeps the watcher from seeing the chain or a record, so that silence means all is well.

// A keyValue is a notice's key, with the value that it sets.
type keyValue struct{ key, value string }

// A healthCheck collects the notices that one snapshot calls for, and that the previous check did not.
type healthCheck struct {
	*observer
	now     time.Time
	current map[keyValue]bool
	notices []store.Notice
}

// observeState notes that a state holds, and reports whether it is new since the previous check.
func (h *healthCheck) observeState(key, value string) (isNew bool) {
	state := keyValue{key, value}
	h.current[state] = true
	return !h.lastHealth[state]
}

func (h *healthCheck) raise(key, value string, a alert.Alert) {
	if h.observeState(key, value) {
		h.notices = append(h.notices, h.alertOnce(key, value, a))
	}
}

func (o *observer) lookAtHealth(s *engine.Snapshot, now time.Time) {
	h := &healthCheck{observer: o, now: now, current: map[keyValue]bool{}}
	h.checkEndpoints(s)
	h.checkSweeps(s)
	if allUp(s) && (s.Waiting == 0 || s.UncheckedCause != "") {
		h.outage("checking", "the check of some executions", s.UncheckedCause)
	}
	h.checkRecords(s)
	h.silences(s)
	h.logNotes(s)
	if o.announce(h.notices...) {
		o.lastHealth = h.current
	}
}

func (h *healthCheck) checkEndpoints(s *engine.Snapshot) {
	for i, ep := range s.Endpoints {
		if heardFrom := ep.Up || ep.Error != ""; heardFrom {
			key := fmt.Sprint("endpoint ", i, " ", ep.Name)
			h.outage(key, "the endpoint "+ep.Name, cmp.Or(ep.Error, h.stalled(key, ep)))
		}
	}
}

func (h *healthCheck) checkSweeps(s *engine.Snapshot) {
	answering := map[uint64]bool{}
	for _, ep := range s.Endpoints {
		if ep.Up {
			answering[ep.ChainID] = true
		}
	}
	for _, c := range s.Sweeps {
		key := fmt.Sprintf("sweep %d %x", c.ChainID, c.Agent)
		// An endpoint's outage is announced once, and not again for each wallet.
		if c.ChainID != 0 && (allUp(s) || answering[c.ChainID]) {
			h.outage(key, "the search for what "+checkreport.Swept(c)+" does", c.Error)
			h.gaps(s, c)
		}
		if c.Span != nil && h.observeState(key, "begun") {
			chain := chains.Known(c.ChainID).Name
			h.Log.Info("watching", "wallet", show.Hex(c.Agent), "chain", chain, "fromBlock", c.Span.From)
		}
	}
}

func (h *healthCheck) checkRecords(s *engine.Snapshot) {
	h.outage("reading", "reading a record or the store", strings.Join(s.Problems, "; "))
	for _, source := range s.Sources {
		var why string
		if slices.Contains(s.Awaited, source) {
			why = source + " does not exist: check the path, or start the agent"
		}
		h.outage("record "+source, "the record "+checkreport.Name(source), why)
	}
	for _, r := range s.OpenRejections() {
		key := fmt.Sprintf("rejected %q %q", r.Source, r.ID)
		h.problem(key, "a line of "+checkreport.Name(r.Source)+" cannot be read", checkreport.Rejection(r))
	}
	for _, f := range s.Flights {
		if f.Faults() > 0 {
			key := fmt.Sprintf("audit %q %s", f.Dir(), f.Audit.Findings[0].Text)
			h.problem(key, "a flight log fails its audit", flightreport.FlightFaults(&f))
		}
	}
}

// gaps alerts on those that stay. The sweep tries each again, at growing intervals.
func (h *healthCheck) gaps(s *engine.Snapshot, c sweep.Coverage) {
	where := checkreport.Swept(c)
	var failure error
	since := map[uint64]time.Time{}
	for _, gap := range c.Gaps {
		since[gap.From] = cmp.Or(h.gapsSince[c.Key][gap.From], h.now)
		mayPass := gap.Len() <= sweep.ShortGap && h.now.Sub(since[gap.From]) < h.DownAfter
		if mayPass || s.Asked.AllowGaps {
			continue
		}
		remedy := checkreport.Remedy(c) + ", or pass --allow-gaps"
		key := fmt.Sprintf("sweep %d %x gap %d", c.ChainID, c.Agent, gap.From)
		h.problem(key, "some of what "+where+" did may be missed", gap.String()+"; "+remedy)
		failure = cmp.Or(failure, fmt.Errorf("%s; %s", gap, remedy))
	}
	h.gapsSince[c.Key] = since
	h.report("covering every block for "+where, failure)
}

// stallAfter is far longer than any well-known chain goes without a block. Another chain may well be idle.
const stallAfter = 10 * time.Minute

// A head is an endpoint's latest block, and when that was first seen.
type head struct {
	number uint64
	since  time.Time
}

// stalled is why an endpoint that answers is as good as down, or "".
func (h *healthCheck) stalled(key string, ep endpoints.Status) string {
	last, known := h.heads[key]
	if !known || last.number != ep.Head {
		h.heads[key] = head{ep.Head, h.now}
		return ""
	}
	isWellKnown := chains.Known(ep.ChainID).PublicRPC != ""
	if isWellKnown && h.now.Sub(last.since) > stallAfter {
		return fmt.Sprintf("it has been at block %s since %s", show.Number(last.number), show.Time(last.since))
	}
	return ""
}

// logNotes logs, with no alert, what was assumed in reading the records.
func (h *healthCheck) logNotes(s *engine.Snapshot) {
	for _, note := range s.Notes {
		if h.observeState("note", note) {
			h.Log.Info("reading", "note", note)
		}
	}
}

func (h *healthCheck) problem(key, title, text string) {
	h.raise(key, "yes", alert.Alert{Kind: alert.Problem, Title: title, Text: text})
}

// outage alerts once something has failed for DownAfter, and again when it works. why is empty while it does.
func (h *healthCheck) outage(key, what, why string) {
	if why == "" {
		h.working(key, what)
		return
	}
	since := cmp.Or(h.failing[key], h.now)
	h.failing[key] = since
	h.report(what, errors.New(why))
	if h.now.Sub(since) >= h.DownAfter {
		title := what + " has been failing since " + show.Time(since)
		h.raise(key, "down", alert.Alert{Kind: alert.Down, Title: title, Text: why})
	}
}

func (h *healthCheck) working(key, what string) {
	if _, wasFailing := h.failing[key]; wasFailing {
		delete(h.failing, key)
		h.report(what, nil)
		h.report(storeWrites, h.store.HurryJobs(h.now))
	}
	if !h.observeState(key, "up") {
		return
	}
	recovered := h.alertOnce(key, "up", alert.Alert{
		Kind:  alert.Recovered,
		Title: what + " works again",
		Text:  "The watcher is catching up on all that it missed.",
	})
	recovered.After = "down" // only if the outage had an alert
	h.notices = append(h.notices, recovered)
}

// silences alerts on each record that has had nothing new for MaxAge. A wallet may well be idle, so it has none.
func (h *healthCheck) silences(s *engine.Snapshot) {
	for _, source := range s.Sources {
		latest := cmp.Or(s.Latest[source], h.since)
		if h.MaxAge > 0 && h.now.Sub(latest) > h.MaxAge {
			h.raise("silent "+source, fmt.Sprint(latest.UnixMilli()), alert.Alert{
				Kind:  alert.Silent,
				Title: checkreport.Name(source) + " has gone silent",
				Text:  fmt.Sprintf("%s has had nothing new since %s.", source, show.Time(latest)),
			})
		}
	}
}
