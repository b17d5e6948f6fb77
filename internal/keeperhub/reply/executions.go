package reply

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// statuses has all three vocabularies. A word that is not here is never a failure.
var statuses = map[string]reconcile.Status{
	"completed": reconcile.StatusSuccess, "success": reconcile.StatusSuccess,
	"failed": reconcile.StatusFailure, "error": reconcile.StatusFailure, "system_error": reconcile.StatusFailure,
	"external_error": reconcile.StatusFailure, "cancelled": reconcile.StatusFailure,
	// Its "phantom" is a run that was queued and never picked up.
	"pending": reconcile.StatusPending, "running": reconcile.StatusPending, "unconfirmed": reconcile.StatusPending,
	"phantom": reconcile.StatusPending, "not_landed": reconcile.StatusPending, "skipped": reconcile.StatusPending,
}

// conclusive has the receipt statuses that say how a transaction ended. not_found and timeout do not.
var conclusive = map[string]reconcile.Status{
	"success":            reconcile.StatusSuccess,
	"reverted":           reconcile.StatusFailure,
	"safe_inner_failure": reconcile.StatusFailure,
}

// mayStillLand is how long a bundle that missed its blocks can yet turn into a success or an error.
const mayStillLand = 26 * time.Hour

// Settled reports whether KeeperHub's word on the run can no longer change.
func (r *Run) Settled(now time.Time) bool {
	switch {
	case r.Status == "not_landed":
		return !r.when().IsZero() && now.Sub(r.when()) > mayStillLand
	case r.PollHint != nil:
		return *r.PollHint == 0
	}
	return r.Status == "skipped" || r.reported() != reconcile.StatusPending
}

func (r *Run) reported() reconcile.Status { return cmp.Or(statuses[r.Status], reconcile.StatusPending) }

// when is the run's end, or else its start.
func (r *Run) when() time.Time { return cmp.Or(r.CompletedAt, r.StartedAt, r.CreatedAt).Time }

// A builder gathers the executions of one run.
type builder struct {
	*Run
	id         string
	executions []*reconcile.Execution
	hashes     map[common.Hash]bool
	notes      []string
}

// Executions has one for each transaction that the run names or should have made, and at least
// one unless it is on no EVM chain. The first has the run's id, and the others that with a suffix.
func (r *Run) Executions() (executions []*reconcile.Execution, notes []string) {
	b := &builder{Run: r, id: r.Name(), hashes: map[common.Hash]bool{}}
	if b.id == "" {
		// A workflow's status has no id in its body.
		sum := sha256.Sum256(fmt.Append(nil, r.Status, r.Writes, r.Nodes))
		b.id = fmt.Sprintf("%x", sum[:8])
	}
	if statuses[r.Status] == "" {
		b.notes = append(b.notes, fmt.Sprintf("KeeperHub's status %.30q is unknown, and is read as pending", r.Status))
	}
	if r.Direct() {
		b.direct()
	} else {
		b.workflow()
	}
	return b.executions, b.notes
}

func (b *builder) add(action string, status reconcile.Status, problem Text) *reconcile.Execution {
	e := &reconcile.Execution{ID: b.id, Time: b.when(), Action: action, Status: status, Error: string(problem)}
	if n := len(b.executions); n > 0 {
		e.ID = fmt.Sprintf("%s/%d", b.id, n+1)
	}
	e.ChainID, _ = chains.ParseID(string(b.Network)) // it may be null, or "unknown"
	b.executions = append(b.executions, e)
	return e
}

func (b *builder) addWrite(w Write, action string, status reconcile.Status, problem Text) {
	hash, _, ok := chains.ParseTx(w.Hash)
	network := string(cmp.Or(w.ChainID, w.Network, b.Network))
	chainID, err := chains.ParseID(network)
	if linked, id, _ := chains.ParseTx(b.Link); err != nil && linked == hash && id != 0 {
		chainID, err = id, nil
	}
	switch {
	case !ok:
		b.notes = append(b.notes, "transactions whose hashes are not an EVM chain's, such as Solana's, are left out")
		return
	case err != nil && network != "" && network != "unknown":
		// On a default chain it would be a phantom.
		note := fmt.Sprintf("transactions on %.30q, a network that reckon does not know, are left out", network)
		b.notes = append(b.notes, note)
		return
	case b.hashes[hash]:
		return
	}
	// KeeperHub's own client takes no success from the status alone.
	if conclusive[w.ReceiptStatus] == reconcile.StatusFailure {
		status = reconcile.StatusFailure
		problem = cmp.Or(problem, Text("its receipt is "+w.ReceiptStatus))
	}
	e := b.add(action, status, problem)
	e.TxHash = hash
	e.ChainID = chainID
	b.hashes[hash] = true
}

// An output is what a write returns.
type output struct {
	Hash      string `json:"transactionHash"`
	ChainID   Text   `json:"chainId"`
	Network   Text   `json:"network"`
	Error     Text   `json:"error"`
	Executed  *bool  `json:"executed"`
	Truncated bool   `json:"_truncated"`
	Value     *Text  `json:"result"`
	Call      struct {
		Function string `json:"functionName"`
	} `json:"executedCall"`
}

func outputOf(value []byte) (o output) {
	_ = Decode(value, &o) // a view call's result can be anything
	return o
}

func (b *builder) direct() {
	kind := cmp.Or(b.Type, b.DirectType)
	result := outputOf(b.Result)
	status := b.reported()
	action := strings.TrimSpace(kind + " " + result.Call.Function)
	writes := slices.Concat(b.Receipts, b.Writes, []Write{
		{Hash: b.Hash, ChainID: result.ChainID},
		{Hash: result.Hash, ChainID: result.ChainID},
	})
	if hash, _, ok := chains.ParseTx(b.Link); ok && hash != (common.Hash{}) {
		writes = append(writes, Write{Hash: hash.Hex()})
	}
	writes = slices.DeleteFunc(writes, func(w Write) bool { return w.Hash == "" })
	for _, w := range writes {
		own := status
		if b.Hash != "" && !strings.EqualFold(w.Hash, b.Hash) {
			// It is an earlier try, of which the status says nothing.
			own = cmp.Or(conclusive[w.ReceiptStatus], reconcile.StatusPending)
		}
		b.addWrite(w, action, own, b.Error)
	}
	if len(writes) > 0 {
		return
	}
	e := b.add(action, status, b.Error)
	isValue := b.Result.Kind() != 0 && b.Result.Kind() != 'n' && b.Result.Kind() != '{'
	notExecuted := result.Executed != nil && !*result.Executed
	isReadKind := kind != "" && !directWrites[kind] && !writesOnChain(kind)
	switch {
	case status != reconcile.StatusSuccess:
	case isValue, result.Value != nil, notExecuted, isReadKind:
		e.ReadOnly = true
	// Only the status route has the last word on a hash, and only its body has these times.
	case b.Source != "" || (b.CreatedAt.IsZero() && b.CompletedAt.IsZero()):
		e.Status = reconcile.StatusPending
		b.notes = append(b.notes, "a reply that says completed and omits the hash is read as pending: "+
			"reckon import keeperhub --id ID asks the status route for it")
	}
}

var directWrites = map[string]bool{
	"transfer": true, "contract-call": true, "check-and-execute": true, "protocol-action": true, "gas-top-up": true,
}

func (b *builder) workflow() {
	status, problem := b.reported(), cmp.Or(b.Error, b.Context.Error)
	steps := b.Logs
	if len(steps) == 0 {
		steps = b.Nodes
	}
	writes := slices.Clone(b.Writes)
	// An old run has its hashes only in its logs.
	for _, log := range slices.Backward(b.Logs) {
		out := outputOf(log.Output)
		if out.Hash != "" && (writesOnChain(log.NodeType) || b.Workflow.writes(log.NodeID)) {
			writes = append(writes, Write{
				Hash:     out.Hash,
				NodeID:   log.NodeID,
				NodeName: log.NodeName,
				ChainID:  out.ChainID,
				Network:  outputOf(log.Input).Network,
			})
		}
	}
	stepStatus := stepStatuses(steps)
	for _, w := range writes {
		// A run that ended badly can hold writes that went well, so each goes by the word on itself.
		own, cause := cmp.Or(conclusive[w.ReceiptStatus], stepStatus(w)), Text("")
		if own == "" && status == reconcile.StatusSuccess {
			own = status
		} else if own == reconcile.StatusFailure {
			cause = problem
		}
		if w.ChainID == "" && w.Network == "" {
			w.Network = b.Workflow.network(w.NodeID)
		}
		b.addWrite(w, cmp.Or(w.NodeName, b.WorkflowName), cmp.Or(own, reconcile.StatusPending), cause)
	}
	if status == reconcile.StatusSuccess {
		b.addUndone(writes)
	}
	if len(b.executions) > 0 || len(writes) > 0 {
		return
	}
	e := b.add(b.WorkflowName, status, problem)
	switch {
	case b.Status == "skipped":
		e.Status = reconcile.StatusSuccess
		e.ReadOnly = true
		e.Error = cmp.Or(e.Error, "skipped")
	case status != reconcile.StatusSuccess:
	case (b.GasUsed != "" && b.GasUsed != "0") || b.lostItsLogs():
		e.Status, e.Error = reconcile.StatusPending, "it wrote, but KeeperHub no longer has the hash"
	default:
		e.ReadOnly = true
	}
}

// stepStatuses returns a function that gives the status of the step that made a write, or "" if that cannot be told.
func stepStatuses(steps []Log) func(Write) reconcile.Status {
	type round struct{ node, hash string }
	byRound := map[round]reconcile.Status{}
	byNode := map[string]reconcile.Status{}
	mixed := map[string]bool{}
	for _, step := range steps {
		if mixed[step.NodeID] {
			continue
		}
		own, key := statuses[step.Status], round{step.NodeID, strings.ToLower(outputOf(step.Output).Hash)}
		if _, seen := byRound[key]; !seen {
			byRound[key] = own
		}
		if before := byNode[step.NodeID]; before != "" && before != own {
			own, mixed[step.NodeID] = reconcile.StatusPending, true // a loop's rounds ended differently
		}
		byNode[step.NodeID] = own
	}
	return func(w Write) reconcile.Status {
		if own, seen := byRound[round{w.NodeID, strings.ToLower(w.Hash)}]; seen {
			return own
		}
		return byNode[w.NodeID]
	}
}

// addUndone adds a success with no hash, which is a phantom, for each write that a green run did not make.
func (b *builder) addUndone(writes []Write) {
	wrote := nodesOf(writes)
	for _, log := range slices.Backward(b.Logs) {
		out := outputOf(log.Output)
		isWrite := writesOnChain(log.NodeType) || b.Workflow.writes(log.NodeID)
		switch {
		case !isWrite || out.Hash != "" || out.Truncated || log.Outcome != "" || log.onlyRead():
		case log.Status == "error" && !wrote[log.NodeID]:
			b.add(log.NodeName, reconcile.StatusFailure, cmp.Or(log.Error, out.Error))
		case log.Status == "success" && (out.Error != "" || (!wrote[log.NodeID] && log.Output.Kind() == '{')):
			problem := cmp.Or(out.Error, "the run is green, but this write step returned no hash")
			b.add(log.NodeName, reconcile.StatusSuccess, problem)
		}
	}
	for _, node := range b.neverRan() {
		if !wrote[node.ID] {
			name := cmp.Or(node.Data.Label, node.ID)
			e := b.add(name, reconcile.StatusSuccess, "the run is green, but this write step never ran")
			if id, err := chains.ParseID(string(node.config().Network)); err == nil {
				e.ChainID = id
			}
		}
	}
}
