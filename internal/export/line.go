// Package export writes executions as records that reckon, a spreadsheet or a reader can open.
package export

import (
	"cmp"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/chain"
	"github.com/reckon/reckon/internal/engine"
	"github.com/reckon/reckon/internal/show"
	"github.com/reckon/reckon/reconcile"
)

// A Line is an execution in the record's own form.
type Line struct {
	ID          string           `json:"id"`
	Time        time.Time        `json:"time,omitzero"`
	Began       time.Time        `json:"began,omitzero"`
	ChainID     uint64           `json:"chainId,omitzero"`
	Agent       common.Address   `json:"agent,omitzero"`
	Action      string           `json:"action,omitzero"`
	Status      reconcile.Status `json:"status,omitzero"`
	TxHash      common.Hash      `json:"txHash,omitzero"`
	Error       string           `json:"error,omitzero"`
	Nonce       *uint64          `json:"nonce,omitzero"`
	AfterBlock  uint64           `json:"afterBlock,omitzero"`
	Intent      string           `json:"intent,omitzero"`
	ReadOnly    bool             `json:"readOnly,omitzero"`
	Claim       Claim            `json:"claim,omitzero"`
	ExpectedOut quote            `json:"expectedOut,omitzero"`
	// Swept places an action that was found on chain, and in no record.
	Swept string `json:"swept,omitzero"`
}

// A Claim is one in the record's own form.
type Claim struct {
	Kind    string `json:"kind"`
	Token   string `json:"token,omitzero"`
	To      string `json:"to,omitzero"`
	Spender string `json:"spender,omitzero"`
	Amount  string `json:"amount,omitzero"`
	Value   string `json:"value,omitzero"`
	Data    string `json:"data,omitzero"`
}

type quote struct {
	Asset  string `json:"asset"`
	Amount string `json:"amount"`
}

// LineOf is an execution as it was reported.
func LineOf(e *reconcile.Execution) Line {
	l := Line{
		ID: e.ID, Time: e.Time, ChainID: e.ChainID, Agent: e.Agent, Action: e.Action, Status: e.Status, TxHash: e.TxHash,
		Error: e.Error, Nonce: e.Nonce, AfterBlock: e.AfterBlock, Intent: e.Intent, ReadOnly: e.ReadOnly, Claim: ClaimOf(e.Claim),
	}
	if e.Began.Before(e.Time) {
		l.Began = e.Began
	}
	if q := e.ExpectedOut; q != nil {
		l.ExpectedOut = quote{show.Asset(q.Asset), q.Amount.String()}
	}
	if e.Swept != nil {
		l.Swept = "action:" + e.Swept.Action
	}
	return l
}

// ClaimOf is the zero Claim for none.
func ClaimOf(c *reconcile.Claim) Claim {
	if c == nil {
		return Claim{}
	}
	kind, to := string(c.Kind), show.Hex(c.To)
	switch c.Kind {
	case reconcile.TokenTransfer:
		return Claim{Kind: kind, Token: show.Hex(c.Token), To: to, Amount: c.Amount.String()}
	case reconcile.TokenApproval:
		return Claim{Kind: kind, Token: show.Hex(c.Token), Spender: to, Amount: c.Amount.String()}
	}
	out := Claim{Kind: kind, To: to}
	if c.Amount != nil {
		out.Value = c.Amount.String()
	}
	if c.Data != nil {
		out.Data = hexutil.Encode(c.Data)
	}
	return out
}

// An entry is a line with what became of it. Reading it again takes no notice of these fields.
type entry struct {
	Line
	Verdict reconcile.Verdict `json:"verdict"`
	Reason  string            `json:"reason"`
	Block   uint64            `json:"block,omitzero"`
	// Found is the mined transaction's page or hash, where that is not the reported one.
	Found string `json:"foundAs,omitzero"`
	Link  string `json:"link,omitzero"`
}

// entriesOf fills in the chain and the agent that were assumed, so that the export needs no flags to be read as it was.
func entriesOf(s *engine.Snapshot, agents []common.Address) []entry {
	entries := make([]entry, len(s.Rows))
	first := map[string]*reconcile.Execution{}
	sources := map[string]int{}
	for i := range s.Rows {
		row, r := &s.Rows[i], s.Rows[i].Result
		e := entry{Line: LineOf(row.Execution), Verdict: r.Verdict, Reason: r.Reason, Block: r.Block}
		if e.ChainID = row.ChainID; e.Agent == (common.Address{}) && r.Attribution != nil {
			e.Agent = r.Attribution.Agent
		} else if e.Agent == (common.Address{}) && len(agents) > 0 {
			e.Agent = agents[0]
		}
		if row.Execution.HasHash() {
			e.Link = chain.TxLink(e.ChainID, e.TxHash)
		}
		if r.Landed != e.TxHash && r.Landed != (common.Hash{}) {
			e.Found = cmp.Or(chain.TxLink(e.ChainID, r.Landed), r.Landed.Hex())
		}
		// What a wallet was seen to do becomes its record.
		if r.Verdict == reconcile.Observed {
			e.Swept, e.Time, e.Action, e.Status = "", r.BlockTime, r.Actual, reconcile.StatusFailure
			if r.TookEffect() {
				e.Status = reconcile.StatusSuccess
			}
		}
		// Two records may use one id for different things.
		x := row.Execution
		sources[x.Source] = cmp.Or(sources[x.Source], len(sources)+1)
		if other := first[x.ID]; other == nil {
			first[x.ID] = x
		} else if other.Source != x.Source && (other.TxHash != x.TxHash || other.Status != x.Status || !x.HasHash()) {
			e.ID = fmt.Sprintf("%s (%d)", x.ID, sources[x.Source])
		}
		entries[i] = e
	}
	return entries
}
