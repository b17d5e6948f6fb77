//go:build interop

package harness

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
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
)

// Peers is the folder of the npm packages that make peers installs.
var Peers = Path("interop", "node_modules")

const AnvilChain = 31337

type Anvil struct {
	T        *testing.T
	Endpoint string
	client   *rpc.Client
}

func (a Anvil) URL() string { return a.Endpoint }

func (a Anvil) Call(method string, params ...any) error {
	var result any
	call := rpc.NewCall(&result, method, params...).Optional()
	// Several of anvil's own methods answer null.
	a.client.Do(a.T.Context(), call)
	if call.Err != nil && !strings.HasSuffix(call.Err.Message, "null") {
		return call.Err
	}
	return nil
}

func (a Anvil) Broadcast(tx *types.Transaction) error {
	raw, err := tx.MarshalBinary()
	if err != nil {
		return err
	}
	return a.Call("eth_sendRawTransaction", hexutil.Bytes(raw))
}

func (a Anvil) Mine(at time.Time, txs ...*types.Transaction) error {
	for _, tx := range txs {
		if err := a.Broadcast(tx); err != nil {
			return err
		}
	}
	return a.Call("evm_mine", at.Unix())
}

// Place copies a contract's code to its canonical address.
func (a Anvil) Place(s *stage.Stage, at, from common.Address) {
	var code hexutil.Bytes
	s.Do(rpc.GetCode(&code, from, rpc.Latest))
	s.Note(a.Call("anvil_setCode", at, code))
}

func Artifact(t *testing.T, path string) []byte {
	text, err := os.ReadFile(filepath.Join(Peers, path))
	testkit.Must(t, err)
	var compiled struct{ Bytecode hexutil.Bytes }
	testkit.Must(t, json.Unmarshal(text, &compiled))
	return compiled.Bytecode
}

// StartAnvil has OpenZeppelin's forwarder and the real Multicall3. Turnkey
// publishes no bytecode, so the gas station is our own.
func StartAnvil(t *testing.T, genesis time.Time, flags ...string) *stage.World {
	return StartAnvilAs(t, AnvilChain, genesis, flags...)
}

func StartAnvilAs(t *testing.T, chainID uint64, genesis time.Time, flags ...string) *stage.World {
	program := filepath.Join(Peers, "@foundry-rs", "anvil-"+runtime.GOOS+"-"+runtime.GOARCH, "bin", "anvil")
	cmd := exec.Command(program, append([]string{
		"--chain-id", strconv.FormatUint(chainID, 10), "--port", "0", "--no-mining", "--order", "fifo",
		"--timestamp", strconv.FormatInt(genesis.Unix(), 10), "--cache-path", t.TempDir(),
	}, flags...)...)
	cmd.Env = []string{"FOUNDRY_OFFLINE=true", "HOME=" + t.TempDir()}
	a := Anvil{T: t, Endpoint: "http://" + strings.TrimPrefix(testkit.Serve(t, cmd, "Listening on "), "Listening on ")}
	var err error
	a.client, err = rpc.New(a.Endpoint, rpc.Options{})
	testkit.Must(t, err)

	s := stage.New(a, chainID, genesis.Add(time.Second))
	for address, account := range stage.Genesis() {
		if account.Code == nil {
			s.Note(a.Call("anvil_setBalance", address, (*hexutil.Big)(account.Balance)))
		} else if address != stage.EntryPoint && address != stage.Multicall {
			s.Note(a.Call("anvil_setCode", address, hexutil.Bytes(account.Code)))
		}
	}
	constants, err := os.ReadFile(filepath.Join(Peers, "viem/_esm/constants/contracts.js"))
	testkit.Must(t, err)
	multicall := regexp.MustCompile(`multicall3Bytecode = '(0x[0-9a-f]+)'`).FindSubmatch(constants)[1]
	a.Place(s, stage.Multicall, s.Deploy(stage.Deployer, hexutil.MustDecode(string(multicall)), "()"))
	t.Cleanup(func() { testkit.Must(t, s.Err()) })
	return stage.NewWorld(s, Artifact(t, "@openzeppelin/contracts/build/contracts/ERC2771Forwarder.json"))
}

// CastFolder holds Foundry's cast.
func CastFolder(t testing.TB) string {
	found, _ := filepath.Glob(filepath.Join(Peers, "@foundry-rs", "cast-*", "bin"))
	if len(found) == 0 {
		t.Fatal("cast is not installed: run make interop")
	}
	return found[0]
}
