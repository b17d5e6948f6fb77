package format

import (
	"fmt"

	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// ignition is Hardhat Ignition's journal.jsonl, which has several lines for each step of a deployment.
type ignition struct {
	chainID string
	// senders has each step's account, and starts how often it was begun, since a step can be wiped and run again.
	senders map[string]string
	starts  map[string]int
}

func newIgnition() *ignition {
	return &ignition{senders: map[string]string{}, starts: map[string]int{}}
}

func (*ignition) name() string { return "Hardhat Ignition's journal" }

func (j *ignition) read(p *Parser, o object) bool {
	step, kind := o.row.Member("futureId"), o.row.Member("type")
	switch {
	case kind == "DEPLOYMENT_INITIALIZE":
		j.chainID = o.row.Member("chainId")
		p.passOver(o)
	case step == "" || kind == "":
		return false
	case kind == "TRANSACTION_SEND":
		j.put(p, o, member(p, o.row, "transaction").Member("hash"), string(reconcile.StatusPending))
	case kind == "TRANSACTION_CONFIRM":
		j.put(p, o, o.row.Member("hash"), member(p, o.row, "receipt").Member("status"))
	default:
		if from := o.row.Member("from"); from != "" {
			j.senders[step] = from
			j.starts[step]++
		}
		p.passOver(o)
	}
	return true
}

// put gives all of a step's transactions one id, so that one sent again with higher fees is another attempt.
func (j *ignition) put(p *Parser, o object, hash, status string) {
	step := o.row.Member("futureId")
	id := step
	if j.starts[step] > 1 {
		id = fmt.Sprintf("%s run %d", id, j.starts[step])
	}
	if interaction := o.row.Member("networkInteractionId"); interaction != "1" && interaction != "" {
		id += "/" + interaction
	}
	cell := p.fields.Cell
	row := fields.Row{
		cell("id", id), cell("action", step), cell("chainId", j.chainID), cell("agent", j.senders[step]),
		cell("txHash", hash), cell("status", status), cell("nonce", o.row.Member("nonce")),
	}
	p.put(o, row, func(*reconcile.Execution) error { return nil })
}

// member opens the object that a row has under a name.
func member(p *Parser, row fields.Row, name string) fields.Row {
	return p.fields.Children(p.fields.Cell(name, row.Member(name)))
}
