package format

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/keeperhub/reply"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// keeperHub reads a saved reply. It reports false for an agent's own line that only resembles one.
func (p *Parser) keeperHub(line int, text []byte, row fields.Row) bool {
	executions, notes, err := reply.Saved(text)
	// KeeperHub does not return the request, so the agent may have written its claim beside the reply.
	added := slices.DeleteFunc(slices.Clone(row), func(c fields.Cell) bool {
		field := p.fields.Means(c.Name)
		return field == "" || field == "status" || c.Name == "network" || slices.Contains([]string{"transactionHash", "transactionHashes", "transactionLink"}, c.Name)
	})
	own, _, ownErr := p.probe.Execution(added)
	if own.HasHash() || (err == nil && p.losesHash(executions, row)) {
		return false
	} else if err == nil && len(executions) > 0 {
		err = ownErr
	}
	if err != nil {
		p.reject(line, text, err)
		return true
	}
	for _, note := range notes {
		p.sink.Note(note)
	}
	for _, e := range executions {
		e.Agent, e.ChainID, e.Time = own.Agent, cmp.Or(e.ChainID, own.ChainID), cmp.Or(e.Time, own.Time)
		if len(executions) == 1 {
			e.Claim, e.Intent, e.ExpectedOut, e.ReadOnly = own.Claim, own.Intent, own.ExpectedOut, (e.ReadOnly && own.Claim == nil) || own.ReadOnly
			e.Action = cmp.Or(row.Member("action"), e.Action)
		}
		p.sink.Execution(line, e, true)
	}
	return true
}

// losesHash reports whether reading a line as a reply would drop a hash that it has, whole or damaged.
func (p *Parser) losesHash(executions []*reconcile.Execution, row fields.Row) bool {
	if slices.ContainsFunc(executions, (*reconcile.Execution).HasHash) {
		return false
	}
	wrote := slices.ContainsFunc(executions, func(e *reconcile.Execution) bool { return !e.ReadOnly })
	return strings.HasPrefix(strings.ToLower(row.Member("transactionHash")), "0x") || (wrote && p.probe.StrayHash(row) != "")
}
