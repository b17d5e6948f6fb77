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

	// byID is made at the first look-up.
	byID map[string]Node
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
	writeVerb = regexp.MustCompile(`^(batch-)?(transfer|approve|write|supply|withdraw|borrow|repay|swap|deposit|` +
		`stake|unstake|claim|mint|burn|redeem|wrap|unwrap|bridge|exchange|liquidate|` +
		`(add|remove)-liquidity|set-collateral)\b`)
	branching = regexp.MustCompile(`(?i)condition|for.?each|switch|loop|filter|collect`)
)

// writesOnChain goes by an action's verb, as in web3/transfer-funds or aave-v3/supply.
// Protocols come and go too fast for a list.
func writesOnChain(actionType string) bool {
	_, verb, _ := strings.Cut(actionType, "/")
	return writeVerb.MatchString(verb)
}

// An action with no type is dropped from its run without a word.
// It was meant to write unless its settings show otherwise.
func (n Node) writes() bool {
	c := n.config()
	var settings map[string]any
	_ = Decode(n.Data.Config, &settings) // it may be absent
	typeless := n.Type == "action" && c.ActionType == ""
	mayWrite := c.Network != "" || len(settings) == 0 || settings["amount"] != nil || settings["contractAddress"] != nil
	return n.enabled() && (writesOnChain(c.ActionType) || (typeless && mayWrite))
}

func (n Node) enabled() bool { return n.Data.Enabled == nil || *n.Data.Enabled }

func (n Node) branches() bool { return branching.MatchString(n.Type + " " + n.config().ActionType) }

// node is the zero Node for an id that the definition lacks.
func (w *Workflow) node(id string) Node {
	if w == nil {
		return Node{}
	}
	if w.byID == nil {
		w.byID = map[string]Node{}
		for _, n := range slices.Backward(w.Nodes) {
			w.byID[n.ID] = n
		}
	}
	return w.byID[id]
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
	wrote := nodesOf(r.Writes)
	return (len(r.Writes) == 0 && r.GasUsed != "") || slices.ContainsFunc(w.Nodes, func(n Node) bool {
		// In a loop, one round's hash says nothing of the next.
		looped := strings.Contains(strings.ToLower(n.config().ActionType), "each")
		return looped || (n.writes() && !wrote[n.ID])
	})
}

func nodesOf(writes []Write) map[string]bool {
	nodes := map[string]bool{}
	for _, w := range writes {
		nodes[w.NodeID] = true
	}
	return nodes
}

// lostItsLogs is true if a write step ran, and nothing is left to say what it did.
func (r *Run) lostItsLogs() bool {
	read := map[string]bool{}
	for _, log := range r.Logs {
		if log.onlyRead() {
			read[log.NodeID] = true
		} else if writesOnChain(log.NodeType) {
			return true
		}
	}
	return slices.ContainsFunc(r.Trace, func(id string) bool { return r.Workflow.writes(id) && !read[id] })
}

// onlyRead is true of a step that returned a value and no hash, whatever its verb, as borrow-rate would.
func (l Log) onlyRead() bool {
	out := outputOf(l.Output)
	return out.Value != nil && *out.Value != "" && out.Hash == "" && out.Error == ""
}

// neverRan lists the write steps that were due and are not in the trace.
func (r *Run) neverRan() (missed []Node) {
	w := r.definition()
	if w == nil || len(r.Trace)+len(r.Logs) == 0 {
		return nil
	}
	ran := map[string]bool{}
	for _, id := range r.Trace {
		ran[id] = true
	}
	for _, log := range r.Logs {
		ran[log.NodeID] = true
	}
	due := w.due(ran)
	for _, n := range w.Nodes {
		if due[n.ID] && n.writes() && !ran[n.ID] {
			missed = append(missed, n)
		}
	}
	return missed
}

// due finds the enabled steps whose every edge comes from a trigger, a step that ran, or another
// that is due. One behind a branch may rightly not be taken.
func (w *Workflow) due(ran map[string]bool) map[string]bool {
	targets, awaited := map[string][]string{}, map[string]int{}
	for _, edge := range w.Edges {
		targets[edge.Source] = append(targets[edge.Source], edge.Target)
		awaited[edge.Target]++
	}
	due := map[string]bool{}
	reached := slices.DeleteFunc(slices.Clone(w.Nodes), func(n Node) bool { return !ran[n.ID] && n.Type != "trigger" })
	for i := 0; i < len(reached); i++ {
		from := reached[i]
		if from.branches() {
			continue
		}
		for _, id := range targets[from.ID] {
			awaited[id]--
			if awaited[id] == 0 && w.node(id).enabled() {
				due[id] = true
				reached = append(reached, w.node(id))
			}
		}
		delete(targets, from.ID) // a step that ran may be reached again as due
	}
	return due
}
