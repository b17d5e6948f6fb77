// Package doctor tests what reckon depends on, and gives each problem its remedy.
package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
)

// Findings are the outcome of an examination.
type Findings struct {
	Version int `json:"version"`
	// OK is false if any check is a problem. Warnings leave it true.
	OK        bool       `json:"ok"`
	Endpoints []Endpoint `json:"endpoints"`
	Checks    []Check    `json:"checks"`
}

// A Check is one thing that was tested.
type Check struct {
	Subject string `json:"subject"`
	Name    string `json:"name"`
	// Level is "ok", "warning" or "problem".
	Level  string `json:"level"`
	Text   string `json:"text"`
	Remedy string `json:"remedy,omitzero"`
}

const (
	fine    = "ok"
	warning = "warning"
	problem = "problem"
)

// checks collects those of one subject.
type checks struct {
	subject string
	list    []Check
}

func (c *checks) add(level, name, text, remedy string) {
	c.list = append(c.list, Check{c.subject, name, level, text, remedy})
}

func (c *checks) ok(name, format string, args ...any) {
	c.add(fine, name, fmt.Sprintf(format, args...), "")
}

// Examine runs every check.
func Examine(
	ctx context.Context, c *config.Config, records []string, equipment Equipment, terminal Terminal, now time.Time,
) *Findings {
	f := &Findings{Version: report.Version}
	needs := map[uint64]time.Time{}
	var recordChecks []Check
	for _, path := range records {
		recordChecks = append(recordChecks, examineRecord(path, c, needs)...)
	}
	if _, named := needs[c.ChainID]; !named && c.ChainID != 0 {
		needs[c.ChainID] = time.Time{}
	}

	clients := c.Endpoints
	for _, id := range slices.Sorted(maps.Keys(needs)) {
		if public, err := rpc.New(chains.Known(id).PublicRPC, c.ClientOptions); err == nil && len(c.Endpoints) == 0 {
			clients = append(clients, public)
		}
	}
	f.Endpoints = make([]Endpoint, len(clients))
	endpointChecks := make([][]Check, len(clients))
	var wg sync.WaitGroup
	for i, client := range clients {
		wg.Go(func() { f.Endpoints[i], endpointChecks[i] = examineEndpoint(ctx, client, needs, now) })
	}
	wg.Wait()

	f.Checks = slices.Concat(
		slices.Concat(endpointChecks...),
		examineCoverage(f.Endpoints, needs, len(c.Endpoints) == 0),
		recordChecks,
		examineStore(ctx, c),
		equipment.examine(ctx, c, f.Endpoints, now),
		terminal.examine(),
	)
	f.OK = !slices.ContainsFunc(f.Checks, func(c Check) bool { return c.Level == problem })
	return f
}

// Lines is the findings for a person. Colour means an execution's state, so they have none.
func (f *Findings) Lines() (lines []paint.Line) {
	marks := map[string]paint.Line{
		fine:    paint.Muted.S("ok"),
		warning: paint.Strong.S("warning"),
		problem: paint.Strong.S("PROBLEM"),
	}
	counts := map[string]int{}
	for i, c := range f.Checks {
		if i == 0 || f.Checks[i-1].Subject != c.Subject {
			lines = append(lines, nil, paint.Strong.S(c.Subject))
		}
		mark, name := marks[c.Level].Fit(9), paint.Muted.S(c.Name).Fit(14)
		lines = append(lines, paint.Join(paint.Gap(2), mark, name, paint.Text.S(c.Text)))
		if c.Remedy != "" {
			lines = append(lines, paint.Join(paint.Gap(25), paint.Text.S("→ "+c.Remedy)))
		}
		counts[c.Level]++
	}
	return append(lines[1:], nil, paint.Strong.F("problems: %d, warnings: %d", counts[problem], counts[warning]))
}
