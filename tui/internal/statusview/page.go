package statusview

import (
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/walletreport"
	"github.com/reckon/reckon/internal/render/watchreport"
	"github.com/reckon/reckon/tui/internal/canvas"
	"github.com/reckon/reckon/tui/internal/chart"
)

// maxListed bounds the page when a whole file is the wrong format.
const maxListed = 200

// page is as many lines as it takes. A section with nothing in it is left out.
func page(c *canvas.Canvas, s *engine.Snapshot, width int, now time.Time) canvas.Block {
	var blocks []canvas.Block
	section := func(title string, body canvas.Block) {
		if body.Height() > 0 {
			blocks = append(blocks, c.Lines(paint.Strong.S(title)), body, c.Lines(nil))
		}
	}
	bullets := func(title string, texts []string) {
		var lines []paint.Line
		for _, text := range texts {
			lines = append(lines, paint.Hang(paint.Rule.S("· "), paint.Text.Wrap(text, width-2))...)
		}
		section(title, c.Lines(lines...))
	}

	bullets("Problems", problems(s))
	bullets("Rejected lines", rejections(s))
	bullets("Flight logs", flightLogs(s, now))
	bullets("Taken", latest(s.Takings))
	bullets("Paid twice", describe(listed(s.Overpaid), walletreport.Overpayment))
	bullets("Equal payments, which may be double payments", describe(latest(s.Repeated), howToFind))
	bullets("Mempool", walletreport.Waiting(s))
	bullets("Notes on reading", s.Notes)
	bullets("Endpoints", endpoints(s))
	if s.Watcher != nil {
		bullets("Watcher", watchreport.Watcher(s.Watcher))
	}
	bullets("Sweep for unreported actions", slices.Concat(describe(s.Sweeps, checkreport.Sweep)...))
	section("Divergence rate over time", c.Lines(chart.Large(s.Timeline, width)...))
	section("Verdicts and attribution", mixes(c, s, width))
	bullets("Records", s.Sources)
	return canvas.Stack(blocks[:len(blocks)-1]...) // without the last blank line
}

func listed[T any](items []T) []T { return items[:min(len(items), maxListed)] }

func latest(items []string) []string { return items[max(0, len(items)-maxListed):] }

func howToFind(reference string) string {
	return reference + `: the filter /"` + reference + `" shows them`
}

func problems(s *engine.Snapshot) []string {
	texts := append([]string{checkreport.Stale(s)}, s.Problems...)
	if s.UncheckedCause != "" {
		texts = append(texts, "unchecked: "+s.UncheckedCause)
	}
	return append(texts, describe(s.Awaited, checkreport.Awaited)...)
}

func rejections(s *engine.Snapshot) []string {
	var texts []string
	for _, r := range listed(s.Rejected) {
		parts := append([]string{checkreport.Rejection(r)}, checkreport.Notes(r.Ack)...)
		texts = append(texts, strings.Join(parts, "; "))
	}
	if more := len(s.Rejected) - maxListed; more > 0 {
		texts = append(texts, "and "+show.Number(more)+" more: reckon check --all lists them")
	}
	return texts
}

func flightLogs(s *engine.Snapshot, now time.Time) []string {
	var texts []string
	for _, f := range s.Flights {
		texts = append(texts, flightreport.FlightFaults(&f), flightreport.Unanchored(&f, now, 0))
	}
	return texts
}

func endpoints(s *engine.Snapshot) []string {
	if len(s.Endpoints) == 0 {
		return []string{"none: pass --rpc URL, or set rpc in the config"}
	}
	return describe(s.Endpoints, checkreport.Endpoint)
}

func mixes(c *canvas.Canvas, s *engine.Snapshot, width int) canvas.Block {
	verdicts := c.Column(checkreport.VerdictMix(s.Summary), min(32, width/2))
	return canvas.Beside(verdicts, c.Lines(checkreport.AttributionMix(s)...))
}

func describe[T, D any](items []T, words func(T) D) (texts []D) {
	for _, item := range items {
		texts = append(texts, words(item))
	}
	return texts
}
