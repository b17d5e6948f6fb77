package reconcile_test

import (
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// These forms have no contract among the tests' peers, so their evidence is constructed.
func TestFormsWithNoLocalContract(t *testing.T) {
	var ether common.Address
	safe, roles, none := common.Address{0x5a}, common.Address{0x70}, []byte{}
	moduleEvent := func(outcome string, emitter, module common.Address) chains.Log {
		topic := abi.Topic("ExecutionFromModule" + outcome + "(address)")
		return chains.Log{Address: emitter, Topics: []common.Hash{topic, abi.AddressTopic(module)}}
	}
	withRole := stage.To(roles, "execTransactionWithRole(address,uint256,bytes,uint8,bytes32,bool)", payee, 5, none, 0,
		common.Hash{}, false).Data

	op := func(callData []byte) []any {
		return []any{agent, 0, none, callData, common.Hash{}, 0, common.Hash{}, none, none}
	}
	const layout = "(address,uint256,bytes,bytes,bytes32,uint256,bytes32,bytes,bytes)"
	bundle := func(callData []byte, logs ...chains.Log) *reconcile.Evidence {
		input := abi.NewFunc("handleOps("+layout+"[],address)").Encode([]any{op(callData)}, relayer)
		return mined(relayer, stage.EntryPoint, input, append(logs, operation(stage.EntryPoint, agent, true))...)
	}
	modal := func(mode common.Hash, data []byte) []byte {
		return abi.NewFunc("execute(bytes32,bytes)").Encode(mode, data)
	}
	single := slices.Concat(payee[:], common.BigToHash(big.NewInt(5)).Bytes())
	batch := abi.NewTypes("((address,uint256,bytes)[])").Encode([]any{[]any{stranger, 1, none}, []any{payee, 5, none}})
	aggregated := abi.NewFunc("handleAggregatedOps(("+layout+"[],address,bytes)[],address)").Encode(
		[]any{[]any{[]any{op(modal(common.Hash{}, single))}, stranger, none}}, relayer)

	signer := stage.NewWallet("signer")
	minimal := func(signedFor common.Address, logs ...chains.Log) *reconcile.Evidence {
		domain := abi.Domain{Name: "MinimalForwarder", Version: "0.0.1", ChainID: 1, Contract: signedFor}
		send := abi.Transfer.Encode(payee, 5)
		const typeText = "ForwardRequest(address from,address to,uint256 value,uint256 gas,uint256 nonce,bytes data)"
		signature := signer.Sign(domain.Digest(abi.HashStruct(typeText,
			signer.Address, token, new(big.Int), big.NewInt(9), big.NewInt(3), send)))
		execute := abi.NewFunc("execute((address,address,uint256,uint256,uint256,bytes),bytes)")
		request := []any{signer.Address, token, 0, 9, 3, send}
		return mined(relayer, stranger, execute.Encode(request, signature), logs...)
	}

	for name, c := range map[string]struct {
		agent common.Address
		ev    *reconcile.Evidence
		claim *reconcile.Claim
		want  reconcile.Verdict
	}{
		"Roles": {agent, mined(agent, roles, withRole, moduleEvent("Success", safe, roles),
			moduleEvent("Success", roles, agent)), pays(ether, 5), reconcile.Confirmed},
		"Roles, failing": {agent, mined(agent, roles, withRole, moduleEvent("Failure", safe, roles)), nil,
			reconcile.FalsePositive},
		"Roles, as the Safe": {safe, mined(agent, roles, withRole, moduleEvent("Success", safe, roles)), pays(ether, 5),
			reconcile.Confirmed},
		"ERC-7579":          {agent, bundle(modal(common.Hash{}, single)), pays(ether, 5), reconcile.Confirmed},
		"ERC-7579, a batch": {agent, bundle(modal(common.Hash{1}, batch)), pays(ether, 6), reconcile.Contradicted},
		"ERC-7579, trying":  {agent, bundle(modal(common.Hash{1, 1}, batch)), pays(ether, 5), reconcile.Unverifiable},
		"an unknown account": {agent, bundle([]byte{1, 2, 3, 4}),
			&reconcile.Claim{Kind: reconcile.ContractCall, To: payee}, reconcile.Unverifiable},
		"aggregated": {agent, mined(relayer, stage.EntryPoint, aggregated, operation(stage.EntryPoint, agent, true)),
			pays(ether, 5), reconcile.Confirmed},
		"a Safe's 4337 module": {agent, bundle(stage.To(agent, "executeUserOp(address,uint256,bytes,uint8)", payee, 5,
			none, 0).Data, moduleEvent("Success", agent, roles)), pays(ether, 5), reconcile.Confirmed},
		"the station's packed form": {agent, mined(relayer, station,
			slices.Concat([]byte{0}, agent[:], make([]byte, 90)), transfer(token, agent, payee, 5)),
			pays(token, 5), reconcile.Confirmed},

		"MinimalForwarder": {signer.Address, minimal(stranger, transfer(token, signer.Address, payee, 5)),
			pays(token, 5), reconcile.Confirmed},
		"MinimalForwarder, failing": {signer.Address, minimal(stranger), pays(token, 5), reconcile.FalsePositive},
		"MinimalForwarder, copied":  {signer.Address, minimal(payee), pays(token, 5), reconcile.Unattributable},
	} {
		e := reported(reconcile.StatusSuccess, c.claim)
		e.Agent = c.agent
		if r := judge(e, c.ev, reconcile.Policy{}); r.Verdict != c.want {
			t.Errorf("%s: %s, want %s: %s", name, r.Verdict, c.want, r.Reason)
		}
	}
}
