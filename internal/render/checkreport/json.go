package checkreport

import (
	"bufio"
	"io"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

type head struct {
	Version     int                      `json:"version"`
	Notice      string                   `json:"notice,omitzero"`
	Summary     summary                  `json:"summary"`
	Calls       int64                    `json:"rpcCalls"`
	Endpoints   []endpoints.Status       `json:"endpoints"`
	Rejected    []engine.Rejection       `json:"rejected"`
	Sweeps      []sweep.Coverage         `json:"sweeps"`
	Overpaid    []reconcile.Overpayment  `json:"overpaid"`
	Problems    []string                 `json:"problems"`
	Notes       []string                 `json:"notes"`
	Silent      []Silence                `json:"silent"`
	Flights     []flightreport.FlightLog `json:"flights"`
	Risks       []engine.Risk            `json:"risks"`
	RisksUnread []string                 `json:"risksUnread"`
}

type summary struct {
	reconcile.Summary
	Open               int             `json:"open"`
	Acknowledged       int             `json:"acknowledged"`
	Hidden             int             `json:"hidden"`
	Timeline           []engine.Period `json:"timeline"`
	Rejected           int             `json:"rejected"`
	Stale              int             `json:"stale"`
	AttributionSkipped int             `json:"attributionSkipped"`
	Complete           bool            `json:"complete"`
	Recent             int             `json:"recent"`
	Rotated            int             `json:"rotated"`
}

type execution struct {
	ID        string           `json:"id"`
	Source    string           `json:"source"`
	Line      int32            `json:"line,omitzero"`
	Time      time.Time        `json:"time,omitzero"`
	ChainID   uint64           `json:"chainId,omitzero"`
	Agent     common.Address   `json:"agent,omitzero"`
	Action    string           `json:"action,omitzero"`
	Reference string           `json:"reference,omitzero"`
	Reported  reconcile.Status `json:"reported,omitzero"`
	Error     string           `json:"error,omitzero"`
	TxHash    common.Hash      `json:"txHash,omitzero"`
	State     reconcile.State  `json:"state"`
	*reconcile.Result
	// NoFacts hides the result's field of this name, which is no part of the report.
	NoFacts   struct{}       `json:"actionFacts,omitzero"`
	Advice    string         `json:"advice,omitzero"`
	Trade     *losses.Trade  `json:"trade,omitzero"`
	Triage    *triage.Ack    `json:"triage,omitzero"`
	Note      *triage.Ack    `json:"note,omitzero"`
	CheckedAt time.Time      `json:"checkedAt,omitzero"`
	Stale     string         `json:"stale,omitzero"`
	History   []store.Change `json:"history"`
}

// JSON writes the report as one document, an execution a line, without holding it all in memory.
func (c Check) JSON(w io.Writer) error {
	s := c.Snapshot
	doc, err := safetext.Marshal(head{
		Version: report.Version,
		Notice:  c.Notice,
		Summary: summary{
			Summary:            s.Summary,
			Open:               s.Open,
			Acknowledged:       s.Summary.Divergent - s.Open,
			Hidden:             s.Hidden,
			Timeline:           s.Timeline,
			Rejected:           len(s.Rejected),
			Stale:              s.Stale,
			AttributionSkipped: s.Skipped,
			Complete:           !s.Incomplete() && !s.HasGaps(),
			Recent:             s.Recent,
			Rotated:            s.Rotated,
		},
		Calls:     s.Calls(),
		Endpoints: s.Endpoints,
		Rejected:  s.Rejected,
		Sweeps:    s.Sweeps,
		Overpaid:  s.Overpaid,
		Problems:  s.Problems,
		Notes:     s.Notes,
		Silent:    c.Silent,
		Flights:   flightreport.FlightLogs(s),

		Risks:       s.Risks,
		RisksUnread: s.RisksUnread(),
	})
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	write := func(parts ...[]byte) {
		for _, part := range parts {
			_, _ = out.Write(part) // Flush reports the first error
		}
	}
	write(doc[:len(doc)-1], []byte(`,"executions":[`))
	between := "\n"
	for _, row := range s.Pointers() {
		if doc, err = safetext.Marshal(Execution(row)); err != nil {
			return err
		}
		write([]byte(between), doc)
		between = ",\n"
	}
	write([]byte("\n]}\n"))
	return out.Flush()
}

// Execution is a row as the JSON report has it.
func Execution(row *engine.Row) any {
	e := row.Execution
	return execution{
		ID: e.ID, Source: e.Source, Line: e.Line, Time: row.Time(), ChainID: row.ChainID, Agent: e.Agent,
		Action: e.Action, Reference: e.Reference,
		Reported: e.Status, Error: e.Error, TxHash: row.Hash(), State: row.Result.Verdict.State(), Result: row.Result,
		Advice: Advice(row), Trade: row.Trade, Triage: row.Ack, Note: row.Note,
		CheckedAt: row.CheckedAt.UTC().Truncate(time.Second), Stale: row.Stale, History: row.History,
	}
}
