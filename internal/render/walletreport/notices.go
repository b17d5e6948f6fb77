package walletreport

import (
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/show"
)

// Repeated tells of the invoices, orders or jobs that have equal payments, in at most one text.
func Repeated(s *engine.Snapshot) []string {
	if len(s.Repeated) == 0 {
		return nil
	}
	return []string{"equal payments: " + latestOf(s.Repeated) + " may have been paid twice"}
}

// Takings tells of what was taken and has not been acknowledged, in at most one text.
func Takings(s *engine.Snapshot) []string {
	if len(s.Takings) == 0 {
		return nil
	}
	return []string{"taken: " + latestOf(s.Takings)}
}

func latestOf(items []string) string {
	latest := items[len(items)-1]
	if len(items) == 1 {
		return latest
	}
	return latest + " (and " + show.Number(len(items)-1) + " more)"
}
