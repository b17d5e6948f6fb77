package checkreport

import (
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/risk"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// A Check is a snapshot, with what the operator asked of it.
type Check struct {
	*engine.Snapshot
	Notice string
	// Span is the flags that chose a wallet's span.
	Span string
	// FailOn names undetermined verdicts that count as divergent.
	FailOn []reconcile.Verdict
	// FailOnRisks names the kinds of risk that count as divergent.
	FailOnRisks []risk.Kind
	Silent      []Silence
}

// A Silence is a record with nothing recent in it. Since is zero if it has nothing at all.
type Silence struct {
	Source string    `json:"source"`
	Since  time.Time `json:"since,omitzero"`
	text   string
}

// Silences lists the records whose latest execution is older than maxAge.
func Silences(s *engine.Snapshot, maxAge time.Duration, now time.Time) (silent []Silence) {
	sources := slices.Clone(s.Sources)
	for _, wallet := range s.Wallets {
		sources = append(sources, show.Hex(wallet))
	}
	for _, source := range sources {
		name := Name(source)
		if common.IsHexAddress(source) {
			name = show.NameAndHex(common.HexToAddress(source))
		}
		if latest := s.Latest[source]; latest.IsZero() {
			silent = append(silent, Silence{source, latest, name + " has no execution with a time"})
		} else if age := now.Sub(latest); age > maxAge {
			text := fmt.Sprintf("%s has had nothing new for %s, since %s", name, show.Age(age), show.Time(latest))
			silent = append(silent, Silence{source, latest.UTC(), text})
		}
	}
	return silent
}

// fails reports whether a row is a reason for exit code 1.
func (c Check) fails(row *engine.Row) bool {
	return row.Open() || (row.Ack == nil && slices.Contains(c.FailOn, row.Result.Verdict))
}

func (c Check) failsOn(r engine.Risk) bool {
	return r.Ack == nil && slices.Contains(c.FailOnRisks, r.Kind)
}

// RisksUnread says why some wallets' risks are not known.
func RisksUnread(s *engine.Snapshot) (lines []string) {
	for _, reason := range s.RisksUnread() {
		lines = append(lines, "risks could not be read: "+reason)
	}
	return lines
}

// ExitCode sums it up.
func (c Check) ExitCode() int {
	switch {
	case len(c.Silent) > 0, slices.ContainsFunc(c.Rows, func(row engine.Row) bool { return c.fails(&row) }),
		slices.ContainsFunc(c.Risks, c.failsOn),
		slices.ContainsFunc(c.Flights, func(f engine.Flight) bool { return f.Faults() > 0 }):
		return report.ExitDivergent
	case c.Incomplete(), len(c.FailOnRisks) > 0 && (len(c.RisksUnread()) > 0 || len(c.Standings) == 0):
		return report.ExitUnchecked
	}
	return report.ExitOK
}
