package gather

import (
	"fmt"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
)

// A Gap is a span that a search could not cover, and why.
type Gap struct {
	chains.Span
	// Lacks is empty in a gap that an early release stored.
	Lacks  Lack   `json:"lacks,omitzero"`
	Reason string `json:"reason"`
}

// A Lack is what an endpoint would have to serve to close a gap.
type Lack string

// The things that it may lack.
const (
	LacksState  Lack = "state"
	LacksLogs   Lack = "logs"
	LacksBlocks Lack = "blocks"
)

func (g Gap) String() string { return spanWords(g.Span) + ": " + g.Reason }

func spanWords(s chains.Span) string {
	if s.From == s.To {
		return "block " + show.Number(s.From)
	}
	return fmt.Sprintf("blocks %s to %s", show.Number(s.From), show.Number(s.To))
}

// gapsOf joins the spans that touch.
func gapsOf(spans []chains.Span, lacks Lack, reason string) (gaps []Gap) {
	for _, span := range chains.Merge(spans) {
		gaps = append(gaps, Gap{Span: span, Lacks: lacks, Reason: reason})
	}
	return gaps
}

// SpansOf joins the gaps that touch, whatever their reasons.
func SpansOf(gaps []Gap) []chains.Span {
	spans := make([]chains.Span, len(gaps))
	for i, gap := range gaps {
		spans[i] = gap.Span
	}
	return chains.Merge(spans)
}
