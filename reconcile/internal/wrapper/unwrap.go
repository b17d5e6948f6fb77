package wrapper

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// Env is what decoders may know beyond the transaction.
type Env struct {
	ChainID uint64
	// Agents are the wallets in question. Only their signatures are checked.
	Agents []common.Address
	// Contracts that the operator trusts, beside the canonical ones.
	Stations, EntryPoints, Forwarders, Multicalls []common.Address
	State                                         State
}

// State answers questions about contracts, from evidence already gathered.
type State interface {
	// View is the result of a call that changes nothing, or nil if it reverted.
	// known is false if the endpoint could not tell.
	View(to common.Address, data []byte) (result []byte, known bool)
	// ViewBefore is View just before the transaction's block.
	ViewBefore(to common.Address, data []byte) (result []byte, known bool)
	// HasCode is whether the account had code in the transaction's block.
	HasCode(account common.Address) (has, known bool)
}

// A Tree is a transaction taken apart.
type Tree struct {
	Root *Action
	// Doubts describe what looked like an agent's action and is not.
	Doubts []Proof

	env  Env
	used map[int]bool // logs that already stand for an action
	size int
}

// A frame is one call, as its callee saw it.
type frame struct {
	*Call
	caller  common.Address
	outcome Outcome
	logs    []Log
	shared  bool
}

// A decoder knows one wrapper.
type decoder interface {
	// unwrap returns the actions that the call carried, or nil if it is not this wrapper.
	unwrap(t *Tree, f frame) []*Action
}

// A witness is a decoder whose wrapper logs enough to be recognised behind an unknown one.
type witness interface {
	// witness returns the action that an event stands for, or nil.
	witness(t *Tree, around []Log, event Log) *Action
}

var (
	decoders  = []decoder{entryPoint{}, station{}, safe{}, safeModule{}, forwarder{}, authorizedTransfer{}, multicall{}, multiSend{}, account{}}
	witnesses = []witness{entryPoint{}, safe{}, forwarder{}}
)

// Calldata is anyone's to write, so the tree is bounded.
const (
	maxDepth   = 8
	maxActions = 2000
)

// RootPath is the path of the action that is the whole transaction.
const RootPath = "0/"

// Unwrap takes a mined transaction apart. Its calldata is hidden if tx is nil, or of a type that cannot be read.
func Unwrap(env Env, tx *chains.Tx, receipt *chains.Receipt) *Tree {
	root := rootAction(tx, receipt)
	t := &Tree{Root: root, env: env, used: map[int]bool{}}
	if call := root.Calls[0]; call.Hidden && root.Outcome == Succeeded && t.isMulticall(call.To) {
		call.MayFail = true
	}
	t.expand(root, 1)
	for _, w := range witnesses {
		// A wrapper logs after what it wraps, so going backwards meets outer actions first.
		for _, event := range slices.Backward(root.Logs) {
			t.adopt(w, event)
		}
	}
	return t
}

func rootAction(tx *chains.Tx, receipt *chains.Receipt) *Action {
	root := &Action{Path: RootPath, Actor: receipt.From, Via: ViaDirect, Calls: hiddenCall()}
	call, to := root.Calls[0], receipt.To
	if tx != nil {
		root.Actor, to = tx.From, tx.To
	}
	if tx != nil && tx.Readable() {
		*call = Call{Value: cmp.Or(tx.Value, new(big.Int)), Data: tx.Input, Create: to == nil}
	}
	if to != nil {
		call.To = *to
	}
	root.Proof = Proof{DirectSender, Proven, "the transaction's sender is the agent"}
	root.Logs = make([]Log, len(receipt.Logs))
	for i, log := range receipt.Logs {
		root.Logs[i] = Log{log, i}
	}
	switch {
	case receipt.Status == nil && len(root.Logs) > 0:
		root.Outcome, root.Reading = Succeeded, "the receipt has no status, but a failed transaction leaves no logs"
	case receipt.Status == nil:
		root.Reading = "the receipt has no status and no logs"
	case *receipt.Status == 1:
		root.Outcome = Succeeded
	case *receipt.Status == 0:
		// Whatever such a receipt still lists, as fees on some chains, shows nothing that a call did.
		root.Outcome, root.Logs = Failed, nil
	default:
		root.Reading = fmt.Sprintf("the receipt's status is %d", *receipt.Status)
	}
	return root
}

func (t *Tree) expand(a *Action, depth int) {
	if a.Inert || depth > maxDepth {
		return
	}
	for _, call := range a.Calls {
		if call.Hidden || call.Create || t.size > maxActions {
			continue
		}
		f := frame{call, a.Actor, a.OutcomeOf(call), a.Logs, a.Shared || len(a.Calls) > 1}
		for _, d := range decoders {
			if _, takesDelegate := d.(multiSend); call.Delegate != takesDelegate {
				continue
			}
			if inner := d.unwrap(t, f); len(inner) > 0 {
				for _, child := range inner {
					t.attach(a, call, child)
					t.expand(child, depth+1)
				}
				break
			}
		}
	}
}

// adopt adds the action that an unexplained event stands for, under the
// innermost action that could have made it.
func (t *Tree) adopt(w witness, event Log) {
	if t.used[event.Index] {
		return
	}
	var parent *Action
	var call *Call
	hasOperation := false
	for a := range t.Root.All() {
		hasOperation = hasOperation || (a.Via == Via4337 && a.Actor == event.Address)
		if !a.holds(event) || (a.Shared && a.Role == "") {
			continue
		}
		if a.Actor == event.Address && a.Obeys && a.Via == "" {
			return // an account's own bookkeeping, for calls that are already known
		}
		if i := slices.IndexFunc(a.Calls, (*Call).unexplained); i >= 0 {
			parent, call = a, a.Calls[i]
		}
	}
	if parent == nil || (hasOperation && parent.Actor != event.Address) {
		return // the latter is a Safe paying for its operation during validation
	}
	if child := w.witness(t, parent.Logs, event); child != nil {
		t.used[event.Index] = true
		t.attach(parent, call, child)
	}
}

// unexplained reports whether no decoder could read the call's calldata.
func (c *Call) unexplained() bool { return len(c.Inner) == 0 || c.Inner[0].Role == "" }

func (t *Tree) attach(parent *Action, call *Call, child *Action) {
	t.size++
	child.Parent = parent
	// No counter goes into a path: which siblings are decoded depends on the agents.
	identity := cmp.Or(child.Hash, child.Order)
	child.Path = fmt.Sprintf("%s%d.%x.%x.%d/", parent.Path, slices.Index(parent.Calls, call), child.Actor[16:], identity[:4], len(child.Logs))
	if len(child.Calls) == 0 {
		child.Calls = hiddenCall()
	}
	call.Inner = append(call.Inner, child)
}

// Plain reports whether the receipt alone shows that nothing was wrapped for its sender.
func Plain(env Env, receipt *chains.Receipt) bool {
	t := Tree{env: env}
	if to := receipt.To; to != nil && (*to == receipt.From || t.isMulticall(*to) || t.isStation(*to)) {
		return false
	}
	return !slices.ContainsFunc(receipt.Logs, func(l chains.Log) bool {
		return len(l.Topics) > 0 && slices.Contains(outcomeTopics, l.Topics[0])
	})
}

var outcomeTopics = []common.Hash{userOperationEvent, safeSuccess, safeFailure, moduleSuccess, moduleFailure, executedForward}

func (t *Tree) cares(account common.Address) bool { return slices.Contains(t.env.Agents, account) }

func (t *Tree) doubt(method, format string, args ...any) {
	t.Doubts = append(t.Doubts, Proof{method, Named, fmt.Sprintf(format, args...)})
}

// take finds the event that ends the frame's action, and marks it used. Among
// siblings that is the first; alone, the last, since inner actions log earlier.
func (t *Tree) take(f frame, matches func(Log) bool) (event Log, found bool) {
	for _, log := range f.logs {
		if !t.used[log.Index] && matches(log) {
			if event, found = log, true; f.shared {
				break
			}
		}
	}
	if found {
		t.used[event.Index] = true
	}
	return event, found
}

// codeLogged reports whether a contract wrote any of these logs. A node writes some even where no code ran.
func (t *Tree) codeLogged(logs []Log) bool {
	chain := chains.Known(t.env.ChainID)
	return slices.ContainsFunc(logs, func(l Log) bool { return !chain.IsSystemLog(l.Log) })
}

// inert reports whether a call to a wrapper that logs nothing succeeded only
// because there was no code to run.
func (t *Tree) inert(f frame) bool {
	if f.outcome == Failed || t.codeLogged(f.logs) {
		return false
	}
	has, known := t.env.State.HasCode(f.To)
	return known && !has
}

// silent starts an action for a wrapper that logs nothing and reverts when its calls do.
func (t *Tree) silent(f frame, role string, actor common.Address, calls []*Call) *Action {
	a := &Action{Actor: actor, Carrier: f.To, Role: role, Outcome: f.outcome, Calls: calls, Logs: f.logs, Shared: f.shared}
	if a.Inert = t.inert(f); a.Inert {
		a.Reading = "the " + role + " has no code on this chain, so none of its calls ran"
	}
	return a
}

// since is the logs before an event, back to the nearest boundary.
func since(logs []Log, event Log, boundary func(Log) bool) []Log {
	end := slices.IndexFunc(logs, func(l Log) bool { return l.Index == event.Index })
	start := end
	for start > 0 && !boundary(logs[start-1]) {
		start--
	}
	return logs[start:end]
}

func outcomeOf(succeeded bool) Outcome {
	if succeeded {
		return Succeeded
	}
	return Failed
}

// callAt reads the usual (to, value, data) triple.
func callAt(args abi.Value, i int) *Call {
	return &Call{To: args.At(i).Address(), Value: args.At(i + 1).Int(), Data: args.At(i + 2).Bytes()}
}

func callsOf(list abi.Value) (calls []*Call) {
	for _, item := range list.Items() {
		calls = append(calls, callAt(item, 0))
	}
	return calls
}

// decodeAny decodes calldata as the first of funcs that fits.
func decodeAny(data []byte, funcs ...abi.Func) (abi.Value, bool) {
	for _, f := range funcs {
		if args, ok := f.Decode(data); ok {
			return args, true
		}
	}
	return abi.Value{}, false
}
