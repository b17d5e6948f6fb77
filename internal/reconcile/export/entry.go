package export

import (
	"cmp"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/reconcile"
)

// An entry is a line with what became of it. Reading it again takes no notice of these fields.
type entry struct {
	Line
	Verdict reconcile.Verdict `json:"verdict"`
	Reason  string            `json:"reason"`
	Block   uint64            `json:"block,omitzero"`
	// Found is the mined transaction's page or hash, where that is not the reported one.
	Found string `json:"foundAs,omitzero"`
	Link  string `json:"link,omitzero"`

	Landed  reconcile.Landing  `json:"landed"`
	Actual  string             `json:"actual,omitzero"`
	Effects []reconcile.Effect `json:"effects,omitempty"`
	FeeText string             `json:"feeText,omitzero"`
}

// entriesOf fills in the chain and the agent that were assumed, so that the export needs no flags to be read as it was.
func entriesOf(s *engine.Snapshot, agents []common.Address) []entry {
	entries := make([]entry, len(s.Rows))
	first := map[string]*reconcile.Execution{}
	sources := map[string]int{}
	for i := range s.Rows {
		row, r := &s.Rows[i], s.Rows[i].Result
		e := entry{Line: LineOf(row.Execution), Verdict: r.Verdict, Reason: r.Reason, Block: r.Block}
		e.Landed = r.Landing
		e.Actual = r.Actual
		e.Effects = r.Effects
		e.FeeText = r.FeeText
		e.ChainID = row.ChainID
		if e.Agent == (common.Address{}) && r.Attribution != nil {
			e.Agent = r.Attribution.Agent
		} else if e.Agent == (common.Address{}) && len(agents) > 0 {
			e.Agent = agents[0]
		}
		if row.Execution.HasHash() {
			e.Link = chains.TxLink(e.ChainID, e.TxHash)
		}
		if r.Landed != e.TxHash && r.Landed != (common.Hash{}) {
			e.Found = cmp.Or(chains.TxLink(e.ChainID, r.Landed), r.Landed.Hex())
		}
		// What a wallet was seen to do becomes its record.
		if r.Verdict == reconcile.Observed {
			e.Swept = ""
			e.Time = r.BlockTime
			e.Action = r.Did()
			e.Status = reconcile.StatusFailure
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
