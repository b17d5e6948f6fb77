//go:build interop

package check

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func anvilOf(w *stage.World) harness.Anvil { return w.Node.(harness.Anvil) }

var scriptedCode = regexp.MustCompile(`bytecode = "(0x[0-9a-f]+)"`)

// codeInScript reads a contract's creation code from a package's JavaScript.
func codeInScript(w *stage.World, path string) []byte {
	text, err := os.ReadFile(filepath.Join(harness.Peers, path))
	testkit.Must(anvilOf(w).T, err)
	return hexutil.MustDecode(string(scriptedCode.FindSubmatch(text)[1]))
}

// constructAt runs a constructor at a canonical address, since these contracts keep their own address in their code.
func constructAt(w *stage.World, at common.Address, creation []byte, params string, args ...any) {
	w.Note(anvilOf(w).Call("anvil_setCode",
		at, hexutil.Bytes(slices.Concat(creation, abi.NewTypes(params).Encode(args...)))))
	var runtime hexutil.Bytes
	w.Do(rpc.Simulate(&runtime, rpc.Message{From: stage.Deployer.Address, To: at}, rpc.Latest))
	w.Must(stage.Deployer, stage.Call{To: at})
	w.Note(anvilOf(w).Call("anvil_setCode", at, runtime))
}

func uniswapCode(w *stage.World, name string) []byte {
	return codeInScript(w, "@uniswap/uniswapx-sdk/dist/cjs/src/contracts/factories/"+name+"__factory.js")
}

func placePermit2(w *stage.World) { constructAt(w, stage.Permit2, uniswapCode(w, "Permit2"), "()") }

func placeReactor(w *stage.World) {
	placePermit2(w)
	constructAt(w, stage.Reactor, uniswapCode(w, "ExclusiveDutchOrderReactor"), "(address,address)", stage.Permit2,
		stage.Deployer.Address)
}

// placeManager returns the code of MetaMask's EIP-7702 account.
func placeManager(w *stage.World) common.Address {
	code := func(name string) []byte {
		return codeInScript(w, "@metamask/delegation-abis/dist/bytecode/"+name+".mjs")
	}
	constructAt(w, stage.DelegationManager, code("DelegationManager"), "(address)", stage.Deployer.Address)
	return w.Deploy(stage.Deployer, code("EIP7702StatelessDeleGator"), "(address,address)",
		stage.DelegationManager, stage.EntryPoint)
}

func placeCoW(w *stage.World) {
	code := func(name string) []byte {
		return harness.Artifact(anvilOf(w).T, "@cowprotocol/contracts/lib/contracts/"+name+".json")
	}
	solvers := w.Deploy(stage.Deployer, code("GPv2AllowListAuthentication"), "()")
	w.Must(stage.Deployer, stage.To(solvers, "initializeManager(address)", stage.Deployer.Address))
	w.Must(stage.Deployer, stage.To(solvers, "addSolver(address)", stage.Relayer.Address))
	constructAt(w, stage.CoW, code("GPv2Settlement"), "(address,address)", solvers, common.Address{})
}

// placeOneInch takes the router's code from the stored state of Ethereum, since npm has only its source.
func placeOneInch(w *stage.World) {
	t := anvilOf(w).T
	file, err := os.Open(testkit.Shared(t, "data/mainnet/bytecodes.json.gz"))
	testkit.Must(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	testkit.Must(t, err)
	var byHash map[string]string
	testkit.Must(t, json.NewDecoder(unpacked).Decode(&byHash))
	const router = "0xa5a286be4b80006cc547d7e899871aa01a0e0551e2a509233375405f92098c2f"
	w.Note(anvilOf(w).Call("anvil_setCode", stage.OneInch, byHash[router]))
}

func TestInteropVerdictTableOfIntents(t *testing.T) {
	t.Parallel()
	// 0x publishes no Settler, so ours runs on the real Permit2.
	places := map[string]func(*stage.World){
		"CoW": placeCoW, "UniswapX": placeReactor, "1inch": placeOneInch, "0x": placePermit2,
	}
	for name, open := range venues {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.StartAnvil(t, time.Now().Add(-2*time.Hour))
			places[name](w)
			runOrderTable(t, w, open)
		})
	}
}

func TestInteropPermit2BehindAnUnknownSpender(t *testing.T) {
	t.Parallel()
	w := harness.StartAnvil(t, time.Now().Add(-2*time.Hour))
	placePermit2(w)
	runUnknownSpender(t, w)
}
