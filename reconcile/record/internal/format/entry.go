package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
	"github.com/reckon/reckon/reconcile/record/internal/logline"
)

// An entryState is what the entries so far have shown of a record.
type entryState struct {
	executions int
	// statusesGiven is set once an execution has had a status. From then on, one that has none is a mistake.
	statusesGiven bool
	// holderPaths are where in an entry executions have been found.
	holderPaths []string
	// outside has the hashes beside a document's arrays that no item has had.
	outside map[common.Hash]bool
}

func newEntryState() entryState { return entryState{holderPaths: []string{"execution"}} }

// readObject reads a JSON object of any kind.
func (p *Parser) readObject(o object) {
	switch {
	case p.readDialect(o):
	case p.isLogRow(o.row):
		p.logLine(o, logline.FromRow(p.fields, o.row))
	default:
		p.entry(o)
	}
}

// entry reads an object or a row that is an execution, holds some, or both.
func (p *Parser) entry(o object) {
	row := p.withReceipt(o)
	e, named, err := p.fields.Execution(row)
	finds := p.fields.Finds(o.row, e.TxHash)
	inner := p.choose(o, finds, e)
	if err != nil {
		// What the row's own fields could not be read for is not read in another way.
		inner = slices.DeleteFunc(inner, func(f fields.Find) bool {
			return len(f.Path) == 1 && p.fields.Cell(f.Path[0], "").Field() == "txHash"
		})
	}
	if !e.HasHash() {
		inner = append(inner, p.hashlessInner(o, inner)...)
	}
	switch {
	case len(inner) > 0 && !e.HasHash() && !hasOwnHash(row):
	case !e.HasHash() && o.table == nil && p.isNoExecution(row, e, err):
		if named && err == nil {
			e.Status = ""
			p.sink.Update(o.line, e)
		}
		p.passOver(o)
	default:
		if err == nil {
			err = cmp.Or(p.strayHash(e, finds), p.complete(o, row, e))
		}
		if err != nil {
			p.reject(o.line, o.text, err)
		} else {
			p.emit(o, e, named)
		}
	}
	p.readInner(o, inner, e.HasHash())
}

// hasOwnHash is true of a damaged one too.
func hasOwnHash(row fields.Row) bool {
	return slices.ContainsFunc(row, func(c fields.Cell) bool { return (fields.Row{c}).Has("txHash") && !c.Nested() })
}

// withReceipt lets a row with no status take it from the receipt in it, as hardhat-deploy's do.
func (p *Parser) withReceipt(o object) fields.Row {
	if o.table != nil || p.fields.Gives("status") || p.fields.StatesStatus(o.row) {
		return o.row
	}
	row := o.row
	if row.IsChained() {
		row = row.Without("hash")
	}
	if !slices.ContainsFunc(row, func(c fields.Cell) bool { return c.Field() == "txHash" && !c.Blank() }) {
		return row
	}
	return p.fields.Borrow(row, p.fields.Companion(row), "status", "agent", "chainId", "time")
}

// idleWords are the statuses of a round in which nothing was sent.
var idleWords = hashes.VocabularyOf(`skipped skip hold noop idle simulated dryrun noaction`)

// isNoExecution is for an object with no hash. It is true of the other events that are kept among executions.
func (p *Parser) isNoExecution(row fields.Row, e *reconcile.Execution, err error) bool {
	if row.Has("claim") || e.Claim != nil || e.Intent != "" || e.ReadOnly || e.Swept != nil || hasOwnHash(row) {
		return false
	}
	if p.fields.StatesStatus(row) {
		event := row.Get("type") + " " + row.Get("kind") + " " + row.Get("event") + " " + row.Get("msg")
		isIdle := err != nil && idleWords[fields.Key(row.Get("status"))]
		return isIdle || (!row.Has("id") && logline.IsRoutine(event))
	}
	if logline.FromRow(p.probe, row).Message != "" {
		return true
	}
	lostItsHash := row.Names("txhash", "transactionhash", "tx", "hash") && e.Action == "" && !row.IsChained()
	isNamed := row.Has("id") && p.fields.Gives("status")
	return !p.statusesGiven && !lostItsHash && !isNamed && !logline.IsAboutTransaction(e.Action)
}

// strayHash refuses to let a hash that was overlooked turn an honest success into a phantom.
func (p *Parser) strayHash(e *reconcile.Execution, finds []fields.Find) error {
	if e.HasHash() || p.fields.Ignores("txHash") || p.fields.HasFound("txHash") {
		return nil
	}
	for _, f := range finds {
		if f.Prose == "" && f.Kind != hashes.Secret && !f.Bare {
			const advice = "a hash is under %.60q, and nothing says whether it is the transaction's: " +
				"--map txHash= ignores it"
			return fmt.Errorf(advice, fields.Pattern(f.Path))
		}
	}
	return nil
}

// complete gives an execution what the objects around it say, and a status if nothing does.
func (p *Parser) complete(o object, row fields.Row, e *reconcile.Execution) error {
	if err := p.inherit(e, o.around); err != nil {
		return err
	}
	switch {
	case e.Status != "" || e.Swept != nil:
		p.statusesGiven = p.statusesGiven || e.Status != ""
	case o.table != nil && o.table.hasStatus, o.table == nil && p.statusesGiven:
	case e.HasHash():
		return p.assumeStatus(o, row, e)
	case o.table != nil:
		return errors.New("the row has no hash, and the table no status")
	}
	return nil
}

// inherit fills in the chain, the agent and the time from the nearest object around that has each.
func (p *Parser) inherit(e *reconcile.Execution, around []fields.Row) error {
	for _, row := range slices.Backward(around) {
		row, _ = p.fields.Tolerable(row.WithoutFields("status"), "time")
		shared, _, err := p.fields.Execution(row)
		if err != nil {
			return err
		}
		e.ChainID = cmp.Or(e.ChainID, shared.ChainID)
		e.Agent = cmp.Or(e.Agent, shared.Agent)
		e.Time = cmp.Or(e.Time, shared.Time)
	}
	return nil
}

// assumeStatus is for a hash in a row with no status. It is a success unless something speaks against that.
func (p *Parser) assumeStatus(o object, row fields.Row, e *reconcile.Execution) error {
	if o.table == nil {
		e.Status = logline.OutcomeOf(logline.FromRow(p.probe, row).Message).Status
	}
	if e.Status != "" {
		return nil
	}
	if c, found := fields.Doubt(row); found {
		const advice = "%s, but %.40q is %.40q: name the status with --map status=NAME"
		return fmt.Errorf(advice, statusless(o), c.Name, fields.Excerpt(c.Text, 40))
	}
	for _, row := range slices.Backward(o.around) {
		if shared, _, _ := p.probe.Execution(row); shared.Status != "" {
			e.Status = shared.Status
			return nil
		}
	}
	e.Status = reconcile.StatusSuccess
	if o.table != nil {
		p.sink.Note(statusless(o) + ", so each row is read as a reported success: --map status=COLUMN names one")
	} else {
		p.sink.Note(assumedSuccess)
	}
	return nil
}

const assumedSuccess = "a hash with no status or outcome beside it is read as a reported success"

func statusless(o object) string {
	if o.table != nil {
		return "the table has no status column"
	}
	return "it has no status"
}
