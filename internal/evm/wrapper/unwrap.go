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
	// TrustsAsset, if set, reports whether a token's logs can be believed.
	TrustsAsset func(common.Address) bool
	// Reported is the hash of the order that the execution is about, if it names one.
	Reported common.Hash
	State    State
}

// State answers questions about contracts, from evidence already gathered.
type State interface {
	// View is the result of a call that changes nothing, or nil if it reverted.
	// known is false if the endpoint could not tell.
	View(to common.Address, data []byte) (result []byte, known bool)
	// ViewBefore is View just before the transaction's block.
	ViewBefore(to common.Address, data []byte) (result []byte, known bool)
	// ViewAfter is View just after the transaction's block.
	ViewAfter(to common.Address, data []byte) (result []byte, known bool)
	// HasCode is whether the account had code in the transaction's block.
	HasCode(account common.Address) (has, known bool)
	// IsDelegated is whether the account is known to have had EIP-7702 code in the transaction's block.
	IsDelegated(account common.Address) bool
	// Reverts is whether a call is known to revert after the transaction's block.
	Reverts(to common.Address, data []byte) bool
}

// A Tree is a transaction taken apart.
type Tree struct {
	Root *Action
	// Rejected describes what looked like an agent's action and is not.
	Rejected []Proof

	env  Env
	used map[int]bool // logs that already stand for an action
	size int
}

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
	if call := root.Calls[0]; call.Hidden && root.Outcome == Succeeded && isMulticall(env, call.To) {
		call.MayFail = true
	}
	t.expand(root, 1)
	for i := range registry {
		d := &registry[i]
		if d.decodeLog == nil {
			continue
		}
		// A wrapper logs after what it wraps, so going backwards meets outer actions first.
		for _, event := range slices.Backward(root.Logs) {
			t.addLoggedAction(d, event)
		}
	}
	for _, agent := range env.Agents {
		t.addTransferAction(agent)
	}
	t.addStrayTransfers()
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
		root.Outcome = Succeeded
		root.OutcomeSource = "the receipt has no status, but a failed transaction leaves no logs"
	case receipt.Status == nil:
		root.OutcomeSource = "the receipt has no status and no logs"
	case *receipt.Status == 1:
		root.Outcome = Succeeded
	case *receipt.Status == 0:
		// Whatever such a receipt still lists, as fees on some chains, shows nothing that a call did.
		root.Outcome = Failed
		root.Logs = nil
	default:
		root.OutcomeSource = fmt.Sprintf("the receipt's status is %d", *receipt.Status)
	}
	return root
}

// expand decodes the action's calls, and then those of the actions that it finds.
func (t *Tree) expand(a *Action, depth int) {
	if a.NoCode || depth > maxDepth {
		return
	}
	for _, call := range a.Calls {
		if call.Hidden || call.Create || t.size > maxActions {
			continue
		}
		f := frame{Call: call, caller: a.Actor, outcome: a.OutcomeOf(call), logs: a.Logs}
		f.shared = a.Shared || len(a.Calls) > 1
		for _, child := range t.decodeCall(f) {
			t.attach(a, call, child)
			t.expand(child, depth+1)
		}
	}
}

// decodeCall returns the actions of the first wrapper that knows the call.
func (t *Tree) decodeCall(f frame) []*Action {
	for i := range registry {
		d := &registry[i]
		if d.decodeCall == nil || d.byDelegatecall != f.Delegate {
			continue
		}
		actions := d.decodeCall(t, f)
		for _, a := range actions {
			d.mustDeclare(a)
		}
		if len(actions) > 0 {
			return actions
		}
	}
	return nil
}

// addLoggedAction adds the action that an event stands for, unless calldata has already explained it.
func (t *Tree) addLoggedAction(d *descriptor, event Log) {
	if t.used[event.Index] || isTokenEvent(event) {
		return
	}
	parent, call := t.sourceOf(event)
	if parent == nil {
		return
	}
	child := d.decodeLog(t, parent.Logs, event)
	// An order that a wallet fills or uses in its own action is a part of that, and must not stand for all of it.
	if child == nil || (child.picked && parent.isWithin(child.Actor)) {
		return
	}
	d.mustDeclare(child)
	t.used[event.Index] = true
	t.attach(parent, call, child)
}

// addTransferAction adds the first action that a transfer from the agent stands for, if it has no other.
func (t *Tree) addTransferAction(agent common.Address) {
	const maxTransfers = 4
	for a := range t.Root.All() {
		if a.isWithin(agent) {
			return
		}
	}
	transfers := t.freeTransfers(t.Root.Logs, sentBy(agent))
	for _, sent := range transfers[:min(len(transfers), maxTransfers)] {
		parent, call := t.sourceOf(sent.Log)
		for _, d := range registry {
			if parent == nil || d.decodeTransfer == nil {
				continue
			}
			if child := d.decodeTransfer(t, parent.Logs, sent); child != nil {
				d.mustDeclare(child)
				t.attach(parent, call, child)
				return
			}
		}
	}
}

// isTokenEvent spares the search for the source of the commonest logs, which stand for no action.
func isTokenEvent(l Log) bool { return l.Is(abi.TransferTopic, 3) || l.Is(abi.ApprovalTopic, 3) }

// sourceOf finds the innermost action, and its undecoded call, that could have emitted the event.
// It returns nil if the event cannot stand for a new action.
func (t *Tree) sourceOf(event Log) (parent *Action, call *Call) {
	emitterHasOperation := false
	for a := range t.Root.All() {
		if a.Via == via4337 && a.Actor == event.Address {
			emitterHasOperation = true
		}
		if !a.spans(event) || (a.Shared && a.Role == "") {
			continue
		}
		if a.Actor == event.Address && a.SamePrincipal && a.Via == "" {
			return nil, nil // an account's own bookkeeping, for calls that are already known
		}
		if i := slices.IndexFunc(a.Calls, (*Call).undecoded); i >= 0 {
			parent, call = a, a.Calls[i]
		}
	}
	if parent != nil && emitterHasOperation && parent.Actor != event.Address {
		return nil, nil // a Safe paying for its user operation during validation
	}
	return parent, call
}

// undecoded reports whether no decoder could read the call's calldata.
func (c *Call) undecoded() bool { return len(c.Inner) == 0 || c.Inner[0].Role == "" }

func (t *Tree) attach(parent *Action, call *Call, child *Action) {
	t.size++
	child.Parent = parent
	// No counter goes into a path: which siblings are decoded depends on the agents.
	identity := cmp.Or(child.Hash, child.Order)
	child.Path = fmt.Sprintf("%s%d.%x.%x.%d/",
		parent.Path, slices.Index(parent.Calls, call), child.Actor[16:], identity[:4], len(child.Logs))
	if len(child.Calls) == 0 {
		child.Calls = hiddenCall()
	}
	call.Inner = append(call.Inner, child)
}
