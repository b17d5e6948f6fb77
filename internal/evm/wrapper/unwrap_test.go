package wrapper_test

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/wrapper"
)

// These tests need no node: calldata is signed here, and logs are constructed.

const chainID = 1

var (
	signer   = stage.NewWallet("agent")
	agent    = signer.Address
	relayer  = common.Address{0xb2}
	payee    = common.Address{0xc3}
	stranger = common.Address{0xd4}
	token    = common.Address{0xe5}
	contract = common.Address{0xf6}
	ownHash  = common.Hash{7}
	nobody   common.Address
	none     = []byte{}
	pay      = stage.Transfer(token, payee, 5)
)

// state has code everywhere, unless it is empty, and gives each contract the EIP-712 domain "Test", version 1.
// If delegated, accounts have EIP-7702 code, which takes any calldata if it is lax.
type state struct{ empty, delegated, lax bool }

func (s state) IsDelegated(common.Address) bool { return s.delegated }

func (s state) Reverts(common.Address, []byte) bool { return !s.lax }

func (state) View(to common.Address, data []byte) ([]byte, bool) {
	if _, ok := abi.NewFunc("eip712Domain()").Decode(data); !ok {
		return nil, true
	}
	result := abi.NewTypes("(bytes1,string,string,uint256,address,bytes32,uint256[])")
	return result.Encode([1]byte{}, "Test", "1", chainID, to, common.Hash{}, []any{}), true
}

func (state) ViewBefore(common.Address, []byte) ([]byte, bool) { return make([]byte, 32), true }

func (state) ViewAfter(common.Address, []byte) ([]byte, bool) { return make([]byte, 32), true }

func (s state) HasCode(common.Address) (has, known bool) { return !s.empty, true }

func env() wrapper.Env {
	return wrapper.Env{ChainID: chainID, Agents: []common.Address{agent}, State: state{}}
}

// A tx is a mined transaction.
type tx struct {
	from     common.Address
	call     stage.Call
	logs     []chains.Log
	reverted bool
}

func relayed(call stage.Call, logs ...chains.Log) tx {
	return tx{from: relayer, call: call, logs: logs}
}
func sent(call stage.Call, logs ...chains.Log) tx { return tx{from: agent, call: call, logs: logs} }
func reverted(call stage.Call) tx                 { return tx{from: relayer, call: call, reverted: true} }

func (x tx) receipt() *chains.Receipt {
	status := uint64(1)
	if x.reverted {
		status = 0
	}
	return &chains.Receipt{From: x.from, To: &x.call.To, Status: &status, Logs: x.logs}
}

func (x tx) unwrap(env wrapper.Env) *wrapper.Tree {
	return wrapper.Unwrap(env, &chains.Tx{From: x.from, To: &x.call.To, Input: x.call.Data}, x.receipt())
}

func log(emitter common.Address, signature string, data []byte, topics ...common.Hash) chains.Log {
	return chains.Log{Address: emitter, Topics: append([]common.Hash{abi.Topic(signature)}, topics...), Data: data}
}

func transferLog(from common.Address, amount int64) chains.Log {
	data := common.BigToHash(big.NewInt(amount)).Bytes()
	return log(token, "Transfer(address,address,uint256)", data, abi.AddressTopic(from), abi.AddressTopic(payee))
}

func operationLog(emitter, sender common.Address, succeeded bool) chains.Log {
	const signature = "UserOperationEvent(bytes32,address,address,uint256,bool,uint256,uint256)"
	data := abi.NewTypes("(uint256,bool,uint256,uint256)").Encode(0, succeeded, 0, 0)
	return log(emitter, signature, data, ownHash, abi.AddressTopic(sender), common.Hash{})
}

func safeLog(outcome string) chains.Log {
	return log(agent, "Execution"+outcome+"(bytes32,uint256)", make([]byte, 32), ownHash)
}

func moduleLog(outcome string) chains.Log {
	return log(agent, "ExecutionFromModule"+outcome+"(address)", nil, abi.AddressTopic(relayer))
}

func forwardLog(succeeded bool) chains.Log {
	data := abi.NewTypes("(uint256,bool)").Encode(0, succeeded)
	return log(contract, "ExecutedForwardRequest(address,uint256,bool)", data, abi.AddressTopic(agent))
}

func authorizationLog() chains.Log {
	return log(token, "AuthorizationUsed(address,bytes32)", nil, abi.AddressTopic(agent), common.Hash{})
}

func bundle(senders ...common.Address) stage.Call {
	var ops []any
	for _, sender := range senders {
		callData := stage.Execute(sender, pay).Data
		ops = append(ops, []any{sender, 0, none, callData, common.Hash{}, 0, common.Hash{}, none, none})
	}
	const signature = "handleOps((address,uint256,bytes,bytes,bytes32,uint256,bytes32,bytes,bytes)[],address)"
	return stage.To(stage.EntryPoint, signature, ops, relayer)
}

func bySafe(c stage.Call, operation int) stage.Call {
	const signature = "execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)"
	return stage.To(agent, signature, c.To, 0, c.Data, operation, 0, 0, 0, nobody, nobody, none)
}

func sign(name, version string, signedFor common.Address, typeText string, fields ...any) []byte {
	domain := abi.Domain{Name: name, Version: version, ChainID: chainID, Contract: signedFor}
	return signer.Sign(domain.Digest(abi.HashStruct(typeText, fields...)))
}

func forwarded(signedFor common.Address) stage.Call {
	const typeText = "ForwardRequest(address from,address to,uint256 value,uint256 gas,uint256 nonce," +
		"uint48 deadline,bytes data)"
	zero := new(big.Int)
	signature := sign("Test", "1", signedFor, typeText, agent, token, zero, zero, zero, zero, pay.Data)
	request := []any{agent, token, 0, 0, 0, pay.Data, signature}
	return stage.To(contract, "execute((address,address,uint256,uint256,uint48,bytes,bytes))", request)
}

func authorized(signedFor common.Address) stage.Call {
	const typeText = "TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter," +
		"uint256 validBefore,bytes32 nonce)"
	zero := new(big.Int)
	signature := sign("Test", "1", signedFor, typeText, agent, payee, big.NewInt(5), zero, zero, common.Hash{})
	const function = "transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,bytes)"
	return stage.To(token, function, agent, payee, 5, 0, 0, common.Hash{}, signature)
}

// order is the gas delegate's last argument: a signature, a nonce and a deadline of zero, and the calldata.
func order() []byte {
	const typeText = "Execution(uint128 nonce,uint32 deadline,address to,uint256 value,bytes data)"
	zero := new(big.Int)
	signature := sign("TKGasDelegate", "1.1", agent, typeText, zero, zero, token, zero, pay.Data)
	return slices.Concat(signature, make([]byte, 20), pay.Data)
}

func sponsored(station common.Address) stage.Call {
	return stage.To(station, "execute(address,address,uint256,bytes)", agent, token, 0, order())
}

// outline writes each action below the root as its route or role, actor, proof, outcome, and innermost calls.
func outline(tree *wrapper.Tree) string {
	names := map[common.Address]string{agent: "agent", stranger: "stranger", stage.Multicall: "Multicall3"}
	strengths := map[wrapper.Strength]string{wrapper.Indicated: " indicated", wrapper.Proven: " proven"}
	outcomes := map[wrapper.Outcome]string{wrapper.Unknown: " unknown", wrapper.Failed: " failed"}
	var parts []string
	for a := range tree.Root.All() {
		if a == tree.Root {
			continue
		}
		kind := a.Via
		if kind == "" {
			kind = a.Role
		}
		part := fmt.Sprintf("%s by %s%s%s", kind, names[a.Actor], strengths[a.Proof.Strength], outcomes[a.Outcome])
		for _, call := range a.Calls {
			if call.To == pay.To && slices.Equal(call.Data, pay.Data) {
				part += " pays"
			}
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func TestUnwrap(t *testing.T) {
	unknown := stage.Call{To: stranger, Data: []byte{1, 2, 3, 4}}
	succeeds, fails := operationLog(stage.EntryPoint, agent, true), operationLog(stage.EntryPoint, agent, false)
	truncated := stage.To(contract, "multiSend(bytes)", make([]byte, 84))
	for _, c := range []struct {
		name string
		tx   tx
		want string
	}{
		{"a plain call", sent(pay), ""},

		{"an operation", relayed(bundle(agent), succeeds), "erc-4337 by agent proven; wallet by agent pays"},
		{"a failed operation", relayed(bundle(agent), fails),
			"erc-4337 by agent proven failed; wallet by agent failed pays"},
		{"a reverted bundle", reverted(bundle(agent)),
			"erc-4337 by agent indicated failed; wallet by agent failed pays"},
		{"an operation behind an unknown wrapper", relayed(unknown, succeeds), "erc-4337 by agent proven"},
		{"a stranger's operation event", relayed(unknown, operationLog(stranger, agent, true)), ""},

		{"a Safe", relayed(bySafe(pay, 0), safeLog("Success")), "safe by agent proven pays"},
		{"a Safe that logs a failure", relayed(bySafe(pay, 0), safeLog("Failure")), "safe by agent proven failed pays"},
		{"a Safe that reverts", reverted(bySafe(pay, 0)), "safe by agent indicated failed pays"},
		{"a Safe's selector with no event", relayed(bySafe(pay, 0)), ""},
		{"a module", relayed(stage.AsModule(agent, pay), moduleLog("Success")), "safe by agent proven pays"},
		{"MultiSend", relayed(bySafe(stage.MultiSend(contract, pay, pay), 1), safeLog("Success")),
			"safe by agent proven; MultiSend by agent pays pays"},
		{"MultiSend, not delegated", relayed(bySafe(stage.MultiSend(contract, pay), 0), safeLog("Success")),
			"safe by agent proven"},
		{"MultiSend, cut short", relayed(bySafe(truncated, 1), safeLog("Success")), "safe by agent proven"},

		{"a forwarder", relayed(forwarded(contract), forwardLog(true)), "erc-2771 by agent proven pays"},
		{"a request that it skips", relayed(forwarded(contract)), "erc-2771 by agent proven failed pays"},
		{"a request signed for another", relayed(forwarded(stranger), forwardLog(true)), "erc-2771 by agent pays"},
		{"an untrusted forwarder's event", relayed(unknown, forwardLog(true)), ""},

		{"an authorization", relayed(authorized(token)), "eip-3009 by agent proven pays"},
		{"one signed for another token", relayed(authorized(stranger)), "eip-3009 by agent pays"},
		{"one that Multicall3 lets fail", relayed(stage.Aggregate(true, authorized(token))),
			"Multicall3 by Multicall3; eip-3009 by agent proven failed pays"},
		{"one that it does not", relayed(stage.Aggregate(true, authorized(token)), authorizationLog()),
			"Multicall3 by Multicall3; eip-3009 by agent proven pays"},

		{"a station", relayed(sponsored(stage.Station)), "gas-station by agent proven pays"},
		{"an unknown station", relayed(sponsored(stranger)), ""},
		{"an order sent to its wallet", relayed(stage.To(agent, "execute(address,uint256,bytes)", token, 0, order())),
			"eip-7702 by agent proven pays"},

		{"a wallet's order to itself", sent(stage.Execute(agent, pay)), "wallet by agent pays"},
		{"a sponsor's unsigned order", relayed(stage.Execute(agent, pay)), "unknown-wrapper by agent indicated pays"},
		{"a stranger's contract", sent(stage.Execute(stranger, pay)), ""},
	} {
		if got := outline(c.tx.unwrap(env())); got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}

func TestEachOperationHasItsOwnLogs(t *testing.T) {
	tree := relayed(bundle(stranger, agent),
		transferLog(stranger, 5), operationLog(stage.EntryPoint, stranger, true),
		transferLog(agent, 5), operationLog(stage.EntryPoint, agent, true),
	).unwrap(env())
	operations := tree.Root.Calls[0].Inner
	if len(operations) != 2 || operations[0].Path == operations[1].Path {
		t.Fatalf("the bundle is %s", outline(tree))
	}
	for _, op := range operations {
		if len(op.Logs) != 1 || op.Logs[0].Party(1) != op.Actor {
			t.Errorf("the operation of %s has the logs %v", op.Actor, op.Logs)
		}
	}
}

func TestTrustedContracts(t *testing.T) {
	trusting := env()
	trusting.EntryPoints = []common.Address{contract}
	trusting.Forwarders = []common.Address{contract}
	trusting.Stations = []common.Address{contract}
	unknown := stage.Call{To: stranger, Data: []byte{1, 2, 3, 4}}
	for want, x := range map[string]tx{
		"erc-4337 by agent proven":         relayed(unknown, operationLog(contract, agent, true)),
		"erc-2771 by agent proven failed":  relayed(unknown, forwardLog(false)),
		"gas-station by agent proven pays": relayed(sponsored(contract)),
	} {
		if got := outline(x.unwrap(trusting)); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

func TestAWrapperWithNoCodeRunsNothing(t *testing.T) {
	empty := env()
	empty.State = state{empty: true}
	tree := sent(stage.Aggregate(false, authorized(token))).unwrap(empty)
	if batch := tree.Root.Calls[0].Inner[0]; !batch.NoCode || len(batch.Calls[0].Inner) > 0 {
		t.Errorf("it is %s, with NoCode %t", outline(tree), batch.NoCode)
	}
}

func TestNestingIsBounded(t *testing.T) {
	call := pay
	for range 20 {
		call = stage.Aggregate(false, call)
	}
	if depth := strings.Count(outline(sent(call).unwrap(env())), "Multicall3 by"); depth != 8 {
		t.Errorf("it was decoded %d deep", depth)
	}
}

func TestIndicate(t *testing.T) {
	relay := func(who, target common.Address) stage.Call {
		return stage.To(stranger, "relay(address,address,bytes)", who, target, pay.Data)
	}
	nft := stage.To(token, "safeTransferFrom(address,address,uint256,bytes)", agent, payee, 1, none)
	for _, c := range []struct {
		name    string
		tx      tx
		trusted bool
		method  string
	}{
		{"the agent as who acts", relayed(relay(agent, token)), false, wrapper.RelayedCalldata},
		{"the agent as the target", relayed(relay(payee, agent)), false, ""},
		{"a passive first address", relayed(nft), false, ""},
		{"an order at an unknown station", relayed(sponsored(stranger)), false, ""},
		{"a request signed for another", relayed(forwarded(stranger)), false, ""},
		{"a trusted token leaving", relayed(relay(payee, token), transferLog(agent, 5)), true, wrapper.RelayedLogs},
		{"another token leaving", relayed(relay(payee, token), transferLog(agent, 5)), false, ""},
		{"nothing leaving", relayed(relay(payee, token), transferLog(agent, 0)), true, ""},
	} {
		method := ""
		if a := c.tx.unwrap(env()).Indicate(func(common.Address) bool { return c.trusted }); a != nil {
			method = a.Proof.Method
		}
		if method != c.method {
			t.Errorf("%s: indicated by %q, want %q", c.name, method, c.method)
		}
	}
}

func TestEachWrappersEventCanBeFound(t *testing.T) {
	for _, c := range []struct {
		name           string
		log            chains.Log
		hasHash, plain bool
	}{
		{name: "an operation", log: operationLog(stage.EntryPoint, agent, false), hasHash: true},
		{name: "a Safe's success", log: safeLog("Success"), hasHash: true},
		{name: "a Safe's failure", log: safeLog("Failure"), hasHash: true},
		{name: "an older Safe's", log: log(agent, "ExecutionSuccess(bytes32,uint256)", ownHash[:]), hasHash: true},
		{name: "a module's success", log: moduleLog("Success")},
		{name: "a module's failure", log: moduleLog("Failure")},
		{name: "a forwarded request", log: forwardLog(false)},
		{name: "an authorization", log: authorizationLog(), plain: true},
		{name: "a transfer", log: transferLog(agent, 5), plain: true},
	} {
		if !wrapper.Selects(wrapper.Traces(agent), c.log) || wrapper.Selects(wrapper.Traces(stranger), c.log) {
			t.Errorf("%s: a sweep does not find it for the agent alone", c.name)
		}
		filters := wrapper.OwnHashFilters(env(), []common.Hash{ownHash})
		selected, read := wrapper.Selects(filters[:len(filters)-1], c.log), wrapper.OwnHash(c.log) == ownHash
		if selected != c.hasHash || read != c.hasHash {
			t.Errorf("%s: selected by its own hash: %t; has that hash: %t", c.name, selected, read)
		}
		if plain := wrapper.Plain(env(), sent(pay, c.log).receipt()); plain != c.plain {
			t.Errorf("%s: its receipt is enough: %t", c.name, plain)
		}
	}
}

func TestACallToAWrapperThatLogsNothingIsNotPlain(t *testing.T) {
	for _, to := range []common.Address{agent, stage.Multicall, stage.Station} {
		if wrapper.Plain(env(), sent(stage.Call{To: to}).receipt()) {
			t.Errorf("a call to %s would be judged from its receipt", to)
		}
	}
}
