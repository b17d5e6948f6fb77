package harness

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
)

// A Day is a day on Base, on which three wallets each act 15 times.
type Day struct {
	*stage.World
	// Wallets are an ordinary account, an ERC-4337 account and an EIP-3009 payer. Actions has each one's transactions.
	Wallets []common.Address
	Actions map[common.Address][]string
	// Record has lines with no hash, user operations' hashes, a phantom, and a failure that never landed.
	Record string
}

// StageDay stages it on go-ethereum. The chain ends half an hour ago, and Provider carries it on with the clock.
func StageDay(t testing.TB) *Day {
	const actions, every = 15, 90 * time.Minute
	w, _ := testkit.WorldAt(t, 8453, time.Now().Add(-25*time.Hour).Truncate(time.Second))
	plain, payer := w.Wallet("agent"), w.Wallet("payer")
	account := w.OwnAccount(stage.NewWallet("owner"))
	d := &Day{World: w, Wallets: []common.Address{plain.Address, account.Address, payer.Address}}
	d.Actions = map[common.Address][]string{}

	var lines []stage.Line
	report := func(wallet common.Address, i int, landed, reported common.Hash, claim stage.Call) {
		d.Actions[wallet] = append(d.Actions[wallet], landed.Hex())
		line := stage.Line{ID: fmt.Sprint("e", len(lines)), ChainID: w.ChainID, Agent: wallet, Claim: claim.Claim()}
		line.Time = w.Clock.Add(2 * time.Second)
		line.Status, line.TxHash = "success", reported
		if i%5 == 4 {
			line.Status, line.TxHash = "failure", common.Hash{}
		}
		lines = append(lines, line)
		w.Clock = w.Clock.Add(every/3 - time.Duration(i)*7*time.Second)
	}
	w.Clock = time.Now().Add(-23 * time.Hour).Truncate(time.Second)
	for i := range actions {
		token := stage.Transfer(w.Token, w.Stranger, uint64(i+1))
		payment := []stage.Call{token, {To: stage.Rival.Address, Value: uint64(i + 1)}}[i%2]
		hash := w.Must(plain, payment)
		report(plain.Address, i, hash, hash, payment)
		op := w.Operation(account, stage.Execute(account.Address, payment).Data, 0)
		report(account.Address, i, w.Must(stage.Relayer, stage.Bundle(op)), op.Hash, payment)
		hash = w.Must(stage.Relayer, w.AuthorizedTransfer(w.Token, stage.TokenName, payer, w.Stranger, uint64(i+1)))
		report(payer.Address, i, hash, hash, token)
	}
	unsent := stage.Transfer(w.Token, w.Stranger, 999).Claim()
	phantom, lost := lines[19], lines[23]
	phantom.ID = "phantom"
	phantom.TxHash = MadeUp("phantom")
	phantom.Claim = unsent
	lost.ID = "lost"
	lost.Status = "failure"
	lost.TxHash = common.Hash{}
	lost.Claim = unsent
	d.Record = testkit.Record(t, append(lines, phantom, lost)...)
	testkit.Must(t, w.Err())
	return d
}

// Provider shows the day at five blocks a second, with rpclab's flags, and returns its URL.
func (d *Day) Provider(t testing.TB, flags ...string) string {
	return RPCLab(t, append([]string{"-upstream", d.Node.URL(), "-block-time", "200ms"}, flags...)...)
}

// Operator pays by the call, and has named the staged token as a stablecoin. More settings of [client] may follow.
// It sends one request at a time, since rpclab's short replies from an upstream share a buffer.
func (d *Day) Operator(t testing.TB, client ...string) Operator {
	o := NewOperator(t)
	lines := []string{
		"metered = true",
		"[prices]", fmt.Sprintf("dollar_tokens = [%q]", d.Token.Hex()),
		"[client]", "concurrency = 1",
	}
	return o.With("RECKON_CONFIG=" + o.File("config.toml", strings.Join(append(lines, client...), "\n")))
}
