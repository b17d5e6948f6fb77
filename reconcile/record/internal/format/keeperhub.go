package format

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/internal/keeperhub/reply"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// keeperHub is a saved reply of KeeperHub's.
type keeperHub struct{}

func (keeperHub) name() string { return "KeeperHub's replies" }

var replyMembers = []string{"network", "transactionHash", "transactionHashes", "transactionLink"}

// read reports false for an agent's own line that only resembles a reply.
func (keeperHub) read(p *Parser, o object) bool {
	if !reply.Is(o.row.Member) {
		return false
	}
	executions, notes, err := reply.Saved(o.text)
	// KeeperHub does not return the request, so the agent may have written its claim beside the reply.
	added := slices.DeleteFunc(slices.Clone(o.row), func(c fields.Cell) bool {
		field := p.fields.Means(c.Name)
		return field == "" || field == "status" || slices.Contains(replyMembers, c.Name)
	})
	own, _, ownErr := p.probe.Execution(added)
	if own.HasHash() || (err == nil && p.losesHash(executions, o.row)) {
		return false
	}
	if err == nil && len(executions) > 0 {
		err = ownErr
	}
	if err != nil {
		p.reject(o.line, o.text, err)
		return true
	}
	for _, note := range notes {
		p.sink.Note(note)
	}
	for _, e := range executions {
		e.Agent = own.Agent
		e.ChainID = cmp.Or(e.ChainID, own.ChainID)
		e.Time = cmp.Or(e.Time, own.Time)
		if len(executions) == 1 {
			e.Claim = own.Claim
			e.Intent = own.Intent
			e.ExpectedOut = own.ExpectedOut
			e.ReadOnly = (e.ReadOnly && own.Claim == nil) || own.ReadOnly
			e.Action = cmp.Or(o.row.Member("action"), e.Action)
		}
		p.emit(o, e, true)
	}
	return true
}

// losesHash reports whether reading a line as a reply would drop a hash that it has, whole or damaged.
func (p *Parser) losesHash(executions []*reconcile.Execution, row fields.Row) bool {
	if slices.ContainsFunc(executions, (*reconcile.Execution).HasHash) {
		return false
	}
	wrote := slices.ContainsFunc(executions, func(e *reconcile.Execution) bool { return !e.ReadOnly })
	hasOther := slices.ContainsFunc(p.probe.Finds(row, common.Hash{}), func(f fields.Find) bool {
		return f.Prose == "" && f.Kind != hashes.Secret && !f.Bare
	})
	return strings.HasPrefix(strings.ToLower(row.Member("transactionHash")), "0x") || (wrote && hasOther)
}
