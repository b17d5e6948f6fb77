package check

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params/forks"

	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/ens"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// A reply is what a canned contract does when it is given exactly this calldata.
type reply struct {
	calldata, output []byte
	reverts          bool
	// topic, if set, is logged with the caller and the output.
	topic common.Hash
}

// cannedCode is a contract that gives the last reply to any calldata that the others are not for.
func cannedCode(replies ...reply) []byte {
	code := program.New().Op(vm.CALLDATASIZE, vm.PUSH0, vm.PUSH0, vm.CALLDATACOPY)
	code.Op(vm.CALLDATASIZE, vm.PUSH0, vm.KECCAK256)
	for i, r := range replies {
		body := program.New().Mstore(r.output, 0)
		if r.topic != (common.Hash{}) {
			body.Op(vm.CALLER).Push(r.topic).Push(len(r.output)).Op(vm.PUSH0, vm.LOG2)
		}
		body.Push(len(r.output)).Op(vm.PUSH0, map[bool]vm.OpCode{true: vm.REVERT, false: vm.RETURN}[r.reverts])
		if i < len(replies)-1 {
			code.Op(vm.DUP1).Push(crypto.Keccak256(r.calldata)).Op(vm.SUB)
			next := code.Size() + len("PnnJ") + body.Size()
			code.Op(vm.PUSH2).Append([]byte{byte(next >> 8), byte(next)}).Op(vm.JUMPI)
		}
		code.Append(body.Bytes()).Op(vm.JUMPDEST)
	}
	return code.Bytes()
}

// startENS runs a node with a stand-in for the Universal Resolver, whose own code is not to be had from npm.
func startENS(t *testing.T, chainID uint64, shop common.Address) string {
	question := func(label string) []byte {
		eth := crypto.Keccak256(make([]byte, 32), crypto.Keccak256([]byte("eth")))
		name := crypto.Keccak256Hash(eth, crypto.Keccak256([]byte(label)))
		wire := fmt.Appendf(nil, "%c%s\x03eth\x00", len(label), label)
		return abi.NewFunc("resolve(bytes,bytes)").Encode(wire, abi.NewFunc("addr(bytes32)").Encode(name))
	}
	answer := func(a common.Address) []byte {
		return abi.NewTypes("(bytes,address)").Encode(abi.AddressTopic(a).Bytes(), ens.Resolver)
	}
	gateway := abi.NewFunc("OffchainLookup(address,string[],bytes,bytes4,bytes)")
	code := cannedCode(
		reply{calldata: question("shop"), output: answer(shop)},
		reply{calldata: question("blank"), output: answer(common.Address{})},
		reply{calldata: question("far"), output: gateway.Selector, reverts: true},
		reply{output: abi.NewFunc("ResolverNotFound(bytes)").Encode([]byte{0}), reverts: true},
	)
	accounts := types.GenesisAlloc{ens.Resolver: {Code: code, Balance: common.Big0}}
	n, err := node.Start(chainID, forks.Osaka, time.Now(), accounts)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, n.Close()) })
	return n.URL()
}

func TestNamesAreGivenAndShown(t *testing.T) {
	t.Parallel()
	w, n := testkit.World(t, 31337)
	agent, host := w.Wallet("agent"), stage.NewWallet("host").Address
	paid := w.Must(agent, stage.Transfer(w.Token, host, 5*stage.Dollar))
	o := harness.NewOperator(t)
	config := o.File("config.toml", fmt.Sprintf(`
		rpc = [%q]
		chain = 31337
		trust.forwarders = ["relay"]
		prices.dollar_tokens = ["coin"]
		names = { bot = %q, Hosting = %q, coin = %q, %q = "relay", %q = "twin", %q = "twin" }`,
		n.URL(), agent.Address, host, w.Token, w.Forwarder, common.Address{1}, common.Address{2}))
	operator := func(t *testing.T) harness.Operator { return harness.NewOperator(t).With("RECKON_CONFIG=" + config) }
	line := `{"id":"%s","status":"success","txHash":"` + paid.Hex() + `","agent":"bot",` +
		`"claim":{"kind":"erc20.transfer","token":"coin","to":"%s","amount":"5000000"}}` + "\n"
	record := o.File("agent.jsonl", fmt.Sprintf(line, "rent", "hosting")+fmt.Sprintf(line, "which", "twin"))

	t.Run("in a record", func(t *testing.T) {
		o := operator(t)
		r := o.Report("check", record, "--filter", "to:hosting")
		r.Want(t, "rent", "confirmed")
		harness.WantText(t, r.ByID(t, "rent").Claimed, "to Hosting")
		harness.WantText(t, o.Exits(3, "check", record), "a name from [names]")
		harness.WantText(t, o.Exits(0, "report", record, "rent"), "agent: bot 0x", "claimed to: Hosting 0x")
	})
	t.Run("on the command line", func(t *testing.T) {
		o := operator(t)
		harness.WantText(t, o.Exits(0, "check", "bot", "--all"), "bot "+show.Hex(agent.Address), "to Hosting")
		harness.WantText(t, o.Exits(0, "check", paid.Hex(), "--agent", "BOT", "--json"), `"direct-sender"`)
		harness.WantText(t, o.Exits(0, "investigate", paid.Hex(), "--trader", "hosting"), "Trader    Hosting")
		harness.WantText(t, o.Exits(2, "check", "twin"), `[names] has 2 addresses called "twin"`)
		harness.WantText(t, o.Exits(2, "check", record, "--agent", "bott"), "a name from [names] or an ENS name")
	})
	t.Run("from ENS", func(t *testing.T) {
		mainnet, sepolia := startENS(t, 1, agent.Address), startENS(t, 11155111, host)
		o := harness.NewOperator(t)
		with := func(command string, urls ...string) []string {
			args := append(strings.Fields(command), "--chain", "31337", "--rpc", n.URL())
			for _, url := range urls {
				args = append(args, "--rpc", url)
			}
			return args
		}
		harness.WantText(t, o.Exits(0, with("check Shop.eth --all --filter agent:shop.eth", sepolia, mainnet)...),
			"shop.eth "+show.Hex(agent.Address), "5 dUSD")
		harness.WantText(t, o.Exits(0, with("check "+paid.Hex()+" --all --filter to:shop.eth", sepolia)...),
			"to shop.eth")
		config := o.File("config.toml", "agents = [\"shop.eth\"]\nnames.bot = \"shop.eth\"")
		harness.WantText(t, o.Exits(0, with("check bot --all --config "+config, mainnet)...),
			"bot "+show.Hex(agent.Address))
		for want, args := range map[string][]string{
			"cannot resolve shop.eth: ENS is on mainnet and Sepolia": with("check shop.eth"),
			"nobody.eth has no resolver on mainnet":                  with("check --agent nobody.eth", mainnet),
			"blank.eth has no address on sepolia":                    with("check blank.eth", sepolia),
			"far.eth is served by a gateway off the chain":           with("check far.eth", mainnet),
			"only ENS names of ASCII letters":                        with("check sh\u043ep.eth", mainnet),
			// The one that is down may be mainnet's, where the name is someone else's.
			"cannot resolve shop.eth: 127.0.0.1": with("check shop.eth", sepolia, harness.ClosedPort(t)),
		} {
			harness.WantText(t, o.Exits(2, args...), want)
		}
	})
}
