package check

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params/forks"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// Asking why it reverted replays its block.
func TestARevertWithNoReasonOnAmsterdam(t *testing.T) {
	t.Parallel()
	for _, chainID := range []uint64{11155111, 1} {
		w, _ := testkit.WorldOn(t, chainID, forks.Amsterdam)
		agent := w.Wallet("agent")
		hash := w.Send(agent, stage.To(w.Token, "noSuchFunction()"))
		record := testkit.Record(t, stage.Line{ID: "e1", Agent: agent.Address, Status: "success", TxHash: hash})
		proxy := testkit.NewProxy(t, w.Node.URL())
		harness.NewOperator(t).Check(record, proxy.URL).Want(t, "e1", "false-positive")
		if proxy.Counts()["eth_getBlockByHash"] == 0 {
			t.Error("nothing was replayed")
		}
	}
}

func TestPolygonsFeeLogIsNotTheWallets(t *testing.T) {
	t.Parallel()
	l := testkit.ReadLoneTx(t, "137-2004f7b5")
	wallet := common.HexToAddress(l.Tx["from"].(string))
	payment := stage.Call{To: stage.NewWallet("bob").Address, Value: 1000 * stage.Milli}
	l.Change(testkit.Object{"to": wallet, "input": hexutil.Bytes(stage.Execute(wallet, payment).Data)})
	l.SetLogs(l.Logs()[len(l.Logs())-1])
	record := testkit.Record(t,
		stage.Line{ID: "e1", Agent: wallet, Status: "success", TxHash: l.Hash(), Claim: payment.Claim()})
	harness.NewOperator(t).Check(record, l.Serve(t)).Want(t, "e1", "contradicted")

	l.State[wallet] = types.Account{Code: types.AddressToDelegation(stage.Delegate)}
	harness.NewOperator(t).Check(record, l.Serve(t)).Want(t, "e1", "confirmed")
}

func TestATransferLogDoesNotShowThatCodeRan(t *testing.T) {
	t.Parallel()
	w, _ := testkit.WorldOn(t, 1337, forks.Amsterdam)
	agent, account := w.Wallet("agent"), stage.NewWallet("an account that was never deployed").Address
	approval := stage.Approve(w.Token, w.Stranger, 5)
	call := stage.Execute(account, approval)
	call.Value = 1
	line := stage.Line{
		ID: "e1", Agent: account, Status: "success", TxHash: w.Must(agent, call), Claim: approval.CallClaim(),
	}
	harness.NewOperator(t).Check(testkit.Record(t, line), w.Node.URL()).Want(t, "e1", "unattributable")
}

// asTempo shows a node's transactions as Tempo shows its own.
func asTempo(t *testing.T, url string) string {
	proxy := testkit.NewProxy(t, url)
	proxy.Set(testkit.Faults{Call: testkit.Editing("eth_getTransactionByHash", func(tx testkit.Object) {
		tx["type"] = "0x76"
		tx["calls"] = []any{testkit.Object{"to": tx["to"], "value": tx["value"], "input": tx["input"]}}
		for _, name := range []string{"to", "value", "input"} {
			delete(tx, name)
		}
	})})
	return proxy.URL
}

func TestAnUnreadableTypeIsNeverContradicted(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 4217)
	agent := w.Wallet("agent")
	var lines []stage.Line
	add := func(id string, call stage.Call, claim *stage.Claim) {
		lines = append(lines,
			stage.Line{ID: id, Agent: agent.Address, Status: "success", TxHash: w.Send(agent, call), Claim: claim})
	}
	pay := func(amount uint64) stage.Call { return stage.Transfer(w.Token, w.Stranger, amount) }
	add("call", pay(1), pay(1).CallClaim())
	add("transfer", pay(2), pay(2).Claim())
	add("another amount", pay(3), pay(4).Claim())
	add("no claim", pay(5), nil)
	add("reverted", pay(2*stage.Holdings), nil)
	r := harness.NewOperator(t).Check(testkit.Record(t, lines...), asTempo(t, w.Node.URL()))
	r.Want(t, "call", "unverifiable", "transfer", "confirmed", "another amount", "unverifiable", "no claim",
		"confirmed", "reverted", "false-positive")
	harness.WantText(t, r.ByID(t, "call").Reason, "it is of type 0x76, whose calls reckon cannot read")
}

func TestAChainFromTheConfig(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 480)
	agent := w.Wallet("agent")
	payment := stage.Transfer(w.Token, w.Stranger, 5*stage.Dollar)
	coins := stage.Call{To: stage.Rival.Address, Value: stage.Milli}
	paid, sent := w.Must(agent, payment), w.Must(agent, coins)
	o := harness.NewOperator(t)
	config := o.File("config.toml", fmt.Sprintf(`
		chain = "World"
		[chains.world]
		id = 480
		coin = "WLD"
		family = "op-stack"
		explorer = "https://scan.example/world/"
		stablecoins = [{ symbol = "USDW", address = %q, decimals = 6 }]`, w.Token.Hex()))
	record := o.File("agent.jsonl", fmt.Sprintf(`{"id":"paid","status":"failure","chain":"world","txHash":%q}
		{"id":"sent","status":"failure","txHash":"https://scan.example/world/tx/%s"}`, paid.Hex(), sent.Hex()))
	r := o.Check(record, w.Node.URL(), "--config", config)
	harness.WantText(t, r.ByID(t, "paid").Actual, "5 USDW")
	harness.WantText(t, r.ByID(t, "sent").Actual, "0.001 WLD")
	harness.WantText(t, o.Exits(0, "report", "paid", "--config", config, "--rpc", w.Node.URL()),
		"https://scan.example/world/tx/"+paid.Hex())

	// Without the config, nothing says that its coin is ether.
	harness.WantText(t, o.Exits(0, "investigate", sent.Hex(), "--rpc", w.Node.URL(), "--eth-usd", "3000", "--trail"),
		"the coin of chain 480 is not known")
}

func TestUnichainByName(t *testing.T) {
	t.Parallel()
	o := harness.NewOperator(t)
	w, _ := testkit.World(t, 130)
	record := o.File("agent.jsonl", fmt.Sprintf(`{"id":"e1","status":"success","chain":"unichain","txHash":%q}`,
		w.Must(stage.Relayer, stage.Call{To: stage.Rival.Address})))
	o.Check(record, w.Node.URL()).Want(t, "e1", "confirmed")
}
