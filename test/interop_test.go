//go:build interop

package test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
)

// make interop installs these.
const peers = "interop/node_modules"

const anvilChain = 31337

type anvil struct {
	t      *testing.T
	url    string
	client *rpc.Client
}

func (a anvil) URL() string { return a.url }

func (a anvil) call(method string, params ...any) error {
	var result any
	call := rpc.NewCall(&result, method, params...).Optional()
	// Several of anvil's own methods answer null.
	if a.client.Do(a.t.Context(), call); call.Err != nil && !strings.HasSuffix(call.Err.Message, "null") {
		return call.Err
	}
	return nil
}

func (a anvil) Broadcast(tx *types.Transaction) error {
	raw, err := tx.MarshalBinary()
	if err != nil {
		return err
	}
	return a.call("eth_sendRawTransaction", hexutil.Bytes(raw))
}

func (a anvil) Mine(at time.Time, txs ...*types.Transaction) error {
	for _, tx := range txs {
		if err := a.Broadcast(tx); err != nil {
			return err
		}
	}
	return a.call("evm_mine", at.Unix())
}

// place copies a contract's code to its canonical address.
func (a anvil) place(s *stage.Stage, at, from common.Address) {
	var code hexutil.Bytes
	s.Do(rpc.GetCode(&code, from, rpc.Latest))
	s.Note(a.call("anvil_setCode", at, code))
}

func artifact(t *testing.T, path string) []byte {
	text, err := os.ReadFile(filepath.Join(peers, path))
	testkit.Must(t, err)
	var compiled struct{ Bytecode hexutil.Bytes }
	testkit.Must(t, json.Unmarshal(text, &compiled))
	return compiled.Bytecode
}

// startAnvil has OpenZeppelin's forwarder and the real Multicall3. Turnkey
// publishes no bytecode, so the gas station is our own.
func startAnvil(t *testing.T, genesis time.Time, flags ...string) *stage.World {
	return startAnvilAs(t, anvilChain, genesis, flags...)
}

func startAnvilAs(t *testing.T, chainID uint64, genesis time.Time, flags ...string) *stage.World {
	program := filepath.Join(peers, "@foundry-rs", "anvil-"+runtime.GOOS+"-"+runtime.GOARCH, "bin", "anvil")
	cmd := exec.Command(program, append([]string{
		"--chain-id", strconv.FormatUint(chainID, 10), "--port", "0", "--no-mining", "--order", "fifo", "--timestamp", strconv.FormatInt(genesis.Unix(), 10), "--cache-path", t.TempDir(),
	}, flags...)...)
	cmd.Env = []string{"FOUNDRY_OFFLINE=true", "HOME=" + t.TempDir()}
	a := anvil{t: t, url: "http://" + strings.TrimPrefix(testkit.Serve(t, cmd, "Listening on "), "Listening on ")}
	var err error
	a.client, err = rpc.New(a.url, rpc.Options{})
	testkit.Must(t, err)

	s := stage.New(a, chainID, genesis.Add(time.Second))
	for address, account := range stage.Genesis() {
		if account.Code == nil {
			s.Note(a.call("anvil_setBalance", address, (*hexutil.Big)(account.Balance)))
		} else if address == stage.Station || address == stage.Delegate {
			s.Note(a.call("anvil_setCode", address, hexutil.Bytes(account.Code)))
		}
	}
	constants, err := os.ReadFile(filepath.Join(peers, "viem/_esm/constants/contracts.js"))
	testkit.Must(t, err)
	multicall := regexp.MustCompile(`multicall3Bytecode = '(0x[0-9a-f]+)'`).FindSubmatch(constants)[1]
	a.place(s, stage.Multicall, s.Deploy(stage.Deployer, hexutil.MustDecode(string(multicall)), "()"))
	t.Cleanup(func() { testkit.Must(t, s.Err()) })
	return stage.NewWorld(s, artifact(t, "@openzeppelin/contracts/build/contracts/ERC2771Forwarder.json"))
}

func entryPointRoute(t *testing.T, w *stage.World, version, canonical string) route {
	address, artifacts := common.HexToAddress(canonical), "entrypoint-"+version+"/artifacts/"
	w.Node.(anvil).place(w.Stage, address, w.Deploy(stage.Deployer, artifact(t, artifacts+"EntryPoint.json"), "()"))
	logic := w.Deploy(stage.Deployer, artifact(t, artifacts+"SimpleAccount.json"), "(address)", address)
	newAccount := func(owner stage.Wallet) stage.Account {
		account := w.Deploy(stage.Deployer, artifact(t, "@openzeppelin/contracts/build/contracts/ERC1967Proxy.json"),
			"(address,bytes)", logic, abi.NewFunc("initialize(address)").Encode(owner.Address))
		w.Fund(account)
		return stage.Account{Address: account, EntryPoint: address, Owner: owner, Unpacked: version == "0.6", Prefixed: version < "0.8"}
	}
	return accountRoute(w, newAccount, func(a, b stage.Call) []byte {
		switch version {
		case "0.6":
			return abi.NewFunc("executeBatch(address[],bytes[])").Encode([]any{a.To, b.To}, []any{a.Data, b.Data})
		case "0.7":
			return inColumns(a, b)
		}
		return abi.NewFunc("executeBatch((address,uint256,bytes)[])").Encode([]any{[]any{a.To, a.Value, a.Data}, []any{b.To, b.Value, b.Data}})
	})
}

func newSafe(t *testing.T, w *stage.World, version, singleton, proxy string) (stage.Safe, common.Address) {
	deploy := func(dir, name, params string, args ...any) common.Address {
		path := "safe-" + version + "/build/artifacts/contracts/" + dir + name + ".sol/" + name + ".json"
		return w.Deploy(stage.Deployer, artifact(t, path), params, args...)
	}
	safe := stage.Safe{Address: deploy("proxies/", proxy, "(address)", deploy("", singleton, "()")), Owner: stage.NewWallet("safe owner")}
	var none common.Address
	w.Must(stage.Deployer, stage.To(safe.Address, "setup(address[],uint256,address,bytes,address,address,uint256,address)",
		[]any{safe.Owner.Address}, 1, none, []byte{}, none, none, 0, none))
	w.Fund(safe.Address)
	return safe, deploy("libraries/", "MultiSend", "()")
}

func TestInteropVerdictTable(t *testing.T) {
	t.Parallel()
	all := commonRoutes()
	for version, canonical := range map[string]string{
		"0.6": "0x5FF137D4b0FDCD49DcA30c7CF57E578a026d2789", "0.7": "0x0000000071727De22E5E9d8BAf0edAc6f37da032",
		"0.8": "0x4337084D9E255Ff0702461CF8895CE9E3b5Ff108", "0.9": "0x433709009B8330FDa32311DF1C2AFA402eD8D009",
	} {
		all["EntryPoint "+version] = func(w *stage.World) route { return entryPointRoute(w.Node.(anvil).t, w, version, canonical) }
	}
	for _, v := range [][3]string{{"1.3", "GnosisSafe", "GnosisSafeProxy"}, {"1.4", "SafeL2", "SafeProxy"}, {"1.5", "Safe", "SafeProxy"}} {
		addSafeRoutes(all, "Safe "+v[0], func(w *stage.World) (stage.Safe, common.Address) {
			return newSafe(w.Node.(anvil).t, w, v[0], v[1], v[2])
		})
	}
	for name, newRoute := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startAnvil(t, time.Now().Add(-2*time.Hour))
			runTable(t, w, newRoute(w))
		})
	}
}

func TestInteropResetChainInheritsNothing(t *testing.T) {
	t.Parallel()
	genesis, o := time.Now().Add(-2*time.Hour), newOperator(t)
	w := startAnvil(t, genesis, "--slots-in-an-epoch", "1")
	agent := w.Wallet("agent")
	line := stage.Line{ID: "paid", Agent: agent.Address, Status: "success", TxHash: w.Must(agent, stage.Transfer(w.Token, w.Stranger, 1))}
	for range 3 {
		w.Mine()
	}
	record := testkit.Record(t, line)
	if e := o.check(record, w.Node.URL()).byID(t, "paid"); e.Verdict != "confirmed" || e.Finality != "finalized" {
		t.Fatalf("before the reset: %+v", e)
	}
	// Even the genesis block and the first few are the same.
	again := startAnvil(t, genesis, "--slots-in-an-epoch", "1")
	o.check(record, again.Node.URL()).want(t, "paid", "phantom")
}
