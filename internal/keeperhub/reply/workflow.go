package reply

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/reconcile"
)

// A Workflow is a definition, as it now stands. Its methods take nil for one that is not known.
type Workflow struct {
	UpdatedAt Moment `json:"updatedAt"`
	Nodes     []Node `json:"nodes"`
	Edges     []struct {
		Source string `json:"source"`
		Target string `json:"target"`
	} `json:"edges"`
}

// A Node is one step of a definition.
type Node struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Data struct {
		Label   string         `json:"label"`
		Enabled *bool          `json:"enabled"`
		Config  jsontext.Value `json:"config"`
	} `json:"data"`
}

type config struct {
	ActionType string `json:"actionType"`
	Network    Text   `json:"network"`
}

func (n Node) config() (c config) {
	_ = Decode(n.Data.Config, &c) // it may be absent
	return c
}

var (
	writeVerb = regexp.MustCompile(`^(batch-)?(transfer|approve|write|supply|withdraw|borrow|repay|swap|deposit|stake|unstake|claim|mint|burn|redeem|wrap|unwrap|bridge|exchange|liquidate|(add|remove)-liquidity|set-collateral)\b`)
	branching = regexp.MustCompile(`(?i)condition|for.?each|switch|loop|filter|collect`)
)

// writesOnChain goes by an action's verb, as in web3/transfer-funds or aave-v3/supply. Protocols come and go too fast for a list.
func writesOnChain(actionType string) bool {
	_, verb, _ := strings.Cut(actionType, "/")
	return writeVerb.MatchString(verb)
}

// An action with no type is dropped from its run without a word. It was meant to write unless its settings show otherwise.
func (n Node) writes() bool {
	c := n.config()
	var settings map[string]any
	_ = Decode(n.Data.Config, &settings) // it may be absent
	typeless := n.Type == "action" && c.ActionType == "" && (c.Network != "" || len(settings) == 0 || settings["amount"] != nil || settings["contractAddress"] != nil)
	return n.enabled() && (writesOnChain(c.ActionType) || typeless)
}

func (n Node) enabled() bool { return n.Data.Enabled == nil || *n.Data.Enabled }

func (w *Workflow) node(id string) (n Node) {
	if w != nil {
		if i := slices.IndexFunc(w.Nodes, func(n Node) bool { return n.ID == id }); i >= 0 {
			return w.Nodes[i]
		}
	}
	return n
}

func (w *Workflow) writes(id string) bool { return w.node(id).writes() }

func (w *Workflow) network(id string) Text {
	// It may be a template, filled in at each run.
	if network := w.node(id).config().Network; !strings.Contains(string(network), "{{") {
		return network
	}
	return ""
}

// definition is the workflow, unless that was edited after the run, and so says nothing of it.
func (r *Run) definition() *Workflow {
	if w := r.Workflow; w != nil && (r.StartedAt.IsZero() || !w.UpdatedAt.After(r.StartedAt.Time)) {
		return w
	}
	return nil
}

// NeedsLogs reports whether the run's steps could add to what its listing and its definition say.
func (r *Run) NeedsLogs() bool {
	w := r.definition()
	// A run that ended badly may have written first, and an old one has that only in its logs.
	if r.reported() == reconcile.StatusFailure && !r.Direct() {
		return len(r.Writes) > 0 || w == nil || slices.ContainsFunc(w.Nodes, Node.writes)
	} else if r.Status != "success" || w == nil {
		return len(r.Writes) > 0 || r.Status == "success"
	}
	return (len(r.Writes) == 0 && r.GasUsed != "") || slices.ContainsFunc(w.Nodes, func(n Node) bool {
		// In a loop, one round's hash says nothing of the next.
		looped := strings.Contains(strings.ToLower(n.config().ActionType), "each")
		return looped || (n.writes() && !slices.ContainsFunc(r.Writes, func(write Write) bool { return write.NodeID == n.ID }))
	})
}

func (r *Run) ran(id string) bool {
	return slices.Contains(r.Trace, id) || slices.ContainsFunc(r.Logs, func(log Log) bool { return log.NodeID == id })
}

// lostItsLogs is true if a write step ran, and nothing is left to say what it did.
func (r *Run) lostItsLogs() bool {
	unexplained := func(id string) bool {
		return r.Workflow.writes(id) && !slices.ContainsFunc(r.Logs, func(log Log) bool { return log.NodeID == id && log.onlyRead() })
	}
	return slices.ContainsFunc(r.Trace, unexplained) || slices.ContainsFunc(r.Logs, func(log Log) bool { return writesOnChain(log.NodeType) && !log.onlyRead() })
}

// onlyRead is true of a step that returned a value and no hash, whatever its verb, as borrow-rate would.
func (l Log) onlyRead() bool {
	out := outputOf(l.Output)
	return out.Value != nil && *out.Value != "" && out.Hash == "" && out.Error == ""
}

// neverRan lists the write steps that were due and are not in the trace. One behind a branch may rightly not be taken.
func (r *Run) neverRan() (missed []Node) {
	w := r.definition()
	if w == nil || len(r.Trace)+len(r.Logs) == 0 {
		return nil
	}
	due := map[string]bool{}
	for grew := true; grew; {
		grew = false
		for _, n := range w.Nodes {
			sources, sure := 0, n.enabled()
			for _, edge := range w.Edges {
				if edge.Target != n.ID {
					continue
				}
				from := w.node(edge.Source)
				sources, sure = sources+1, sure && (due[from.ID] || r.ran(from.ID) || from.Type == "trigger") && !branching.MatchString(from.Type+" "+from.config().ActionType)
			}
			if sure && sources > 0 && !due[n.ID] {
				due[n.ID], grew = true, true
			}
		}
	}
	for _, n := range w.Nodes {
		if due[n.ID] && n.writes() && !r.ran(n.ID) {
			missed = append(missed, n)
		}
	}
	return missed
}
