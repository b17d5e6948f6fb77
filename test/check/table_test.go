package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// A table stages each row of the verdict table through one route.
type table struct {
	*stage.World
	route
	rows       []row
	payments   uint64
	unreported []common.Hash
}

// A row is an execution, and its verdict if reported as a success and as a failure.
type row struct {
	stage.Line
	ifSuccess, ifFailure string
}

// payment is a transfer that no other row makes.
func (b *table) payment() stage.Call {
	b.payments++
	return stage.Transfer(b.Token, b.recipient(), b.payments*stage.Dollar)
}

func (b *table) recipient() common.Address {
	return stage.NewWallet(fmt.Sprint("recipient ", b.payments)).Address
}

func (b *table) land(c stage.Call) common.Hash { return b.Must(b.sender, b.call(c)) }

// imitate has a stranger's contract emit an event.
func (b *table) imitate(topics []any, data []byte) common.Hash {
	return b.Must(stage.Rival, stage.To(b.Stranger, "imitate(bytes32[],bytes)", topics, data))
}

func (b *table) add(id string, hash common.Hash, claim *stage.Claim, ifSuccess, ifFailure string) *row {
	line := stage.Line{
		ID: id, Time: b.Clock.Add(-b.Step), ChainID: b.ChainID, Agent: b.agent, TxHash: hash, Claim: claim,
	}
	b.rows = append(b.rows, row{line, ifSuccess, ifFailure})
	return &b.rows[len(b.rows)-1]
}

func (b *table) stageOutcomes() {
	p := b.payment()
	b.add("landed", b.land(p), p.Claim(), "confirmed", "false-negative")
	b.add("landed, no claim", b.land(b.payment()), nil, "confirmed", "false-negative")
	p = b.payment()
	b.add("call", b.land(p), p.CallClaim(), "confirmed", "false-negative")

	tooMuch := stage.Transfer(b.Token, b.recipient(), 2*stage.Holdings)
	if b.reverting != nil {
		b.add("reverted", b.Send(b.sender, b.reverting(tooMuch)), tooMuch.Claim(), "false-positive", "confirmed")
	}
	if b.hiding != nil {
		b.add("failed inside", b.Must(b.sender, b.hiding(tooMuch)), tooMuch.Claim(), "false-positive", "confirmed")
		b.Mine()
		b.add("failed inside, no claim", b.Must(b.sender, b.hiding(tooMuch)), nil, "false-positive", "confirmed")
	}
	if b.beside != nil {
		p = b.payment()
		b.add("a neighbour failed", b.Must(b.sender, b.beside(p, tooMuch)), p.Claim(), "confirmed", "false-negative")
		theirs := b.payment()
		b.add("a neighbour paid", b.Must(b.sender, b.beside(b.payment(), theirs)), theirs.Claim(),
			"contradicted", "false-negative")
	}
	// The agent's own sweep must count this as reported, under whichever agent.
	p = b.payment()
	b.add("someone else's", b.land(p), p.Claim(), "unattributable",
		"unattributable").Agent = stage.NewWallet("bystander").Address
	if b.forged != nil {
		topics, data := b.forged()
		b.add("forged", b.imitate(topics, data), nil, "unattributable", "unattributable")
	}
	b.add("someone else's, reverted", b.Send(stage.Rival, stage.Transfer(b.Token, b.agent, 1)), nil,
		"false-positive", "unattributable")
}

func (b *table) stageClaims() {
	nothing := stage.Transfer(b.Quiet, b.recipient(), stage.Dollar)
	if !b.checksTransfers {
		b.add("returned false", b.land(nothing), nothing.Claim(), "contradicted", "confirmed")
	}
	for id, misstate := range map[string]func(*stage.Claim){
		"wrong amount":    func(c *stage.Claim) { c.Amount += "0" },
		"wrong recipient": func(c *stage.Claim) { c.To[0] ^= 1 },
		"wrong token":     func(c *stage.Claim) { c.Token = b.Quiet },
	} {
		p := b.payment()
		claim := p.Claim()
		misstate(claim)
		b.add(id, b.land(p), claim, "contradicted", "false-negative")
	}
	b.add("wrong call", b.land(b.payment()), b.payment().CallClaim(), "contradicted", "false-negative")
	if b.tokensOnly {
		return
	}
	approval := stage.Approve(b.Token, b.recipient(), stage.Dollar)
	b.add("approval", b.land(approval), approval.Claim(), "confirmed", "false-negative")
	ether := stage.Call{To: b.recipient(), Value: stage.Milli}
	b.add("ether", b.land(ether), ether.Claim(), "confirmed", "false-negative")
	b.add("wrong ether", b.land(stage.Call{To: ether.To, Value: 2 * stage.Milli}),
		stage.Call{To: ether.To, Value: 20 * stage.Milli}.Claim(), "contradicted", "false-negative")
	passOn := stage.To(b.Stranger, "passOn(address)", ether.To)
	passOn.Value = 3 * stage.Milli
	b.add("ether, passed on", b.land(passOn), stage.Call{To: ether.To, Value: passOn.Value}.Claim(),
		"confirmed", "false-negative")
	b.add("ether, passed on elsewhere", b.land(passOn), stage.Call{To: b.Stranger, Value: 9}.Claim(),
		"contradicted", "false-negative")

	unlogged := stage.Call{To: ether.To, Value: 4 * stage.Milli}
	b.land(unlogged)
	b.add("ether, no hash", common.Hash{}, unlogged.Claim(), "confirmed", "false-negative")
	b.unreported = append(b.unreported, b.land(stage.Call{To: ether.To, Value: 5 * stage.Milli}))
}

func (b *table) stageDuplicates() {
	p := b.payment()
	hash := b.land(p)
	b.add("first claim", hash, p.Claim(), "confirmed", "false-negative")
	b.add("same effect", hash, p.Claim(), "duplicate", "false-negative")
	p = b.payment()
	b.add("first try", b.land(p), p.Claim(), "confirmed", "false-negative").Intent = "invoice"
	b.add("same intent", b.land(p), p.Claim(), "duplicate", "false-negative").Intent = "invoice"
	if b.batch != nil {
		p = b.payment()
		hash = b.Must(b.sender, b.batch(p, p))
		b.add("batch 1", hash, p.Claim(), "confirmed", "false-negative")
		b.add("batch 2", hash, p.Claim(), "confirmed", "false-negative")
		b.add("batch 3 of 2", hash, p.Claim(), "duplicate", "false-negative")
	}
}

func (b *table) stageSearches() {
	b.add("read-only", common.Hash{}, nil, "unverifiable", "unverifiable").ReadOnly = true
	b.add("no hash", common.Hash{}, b.payment().Claim(), "phantom", "unverifiable")
	b.add("unknown", harness.MadeUp("unknown"), nil, "phantom", "unverifiable")
	b.add("unknown, in grace", harness.MadeUp("recent"), nil, "pending", "pending").Time = time.Now()
	p := b.payment()
	b.land(p)
	b.add("found by claim", common.Hash{}, p.Claim(), "confirmed", "false-negative")

	p = b.payment()
	if call, ownHash := b.wrap(p); ownHash != (common.Hash{}) {
		b.Must(b.sender, call)
		b.add("own hash", ownHash, p.Claim(), "confirmed", "false-negative")
	}
	if b.relayable {
		p = b.payment()
		order := b.call(p)
		b.Must(stage.Rival, order)
		b.add("another relayer", b.Send(b.sender, order), p.Claim(), "confirmed", "false-negative")
	}
	if b.sender.Address == b.agent {
		p = b.payment()
		slow := b.Tx(b.sender, b.call(p), 1)
		b.Mine(b.Tx(b.sender, b.call(p), 2))
		b.add("sped up", slow.Hash(), p.Claim(), "confirmed", "false-negative").Nonce = new(slow.Nonce())
		p = b.payment()
		dropped := b.Tx(b.sender, b.call(p), 1)
		b.Send(b.sender, stage.Call{To: b.agent})
		b.add("cancelled", dropped.Hash(), p.Claim(), "phantom", "confirmed").Nonce = new(dropped.Nonce())
	}
	b.unreported = append(b.unreported, b.land(b.payment()))
}

func runTable(t *testing.T, w *stage.World, r route) {
	b := &table{World: w, route: r}
	b.stageOutcomes()
	b.stageClaims()
	b.stageDuplicates()
	b.stageSearches()
	waiting := b.Tx(b.sender, b.call(b.payment()), 1)
	w.Note(w.Node.Broadcast(waiting))
	b.add("in the mempool", waiting.Hash(), nil, "pending", "pending")
	testkit.Must(t, w.Err())

	for _, status := range []string{"success", "failure"} {
		got := b.checkRows(t, status, w.Node.URL())
		b.checkAttribution(t, got, status)

		// With the endpoint refusing, or its index gone, nothing is concluded about a hash.
		bad := testkit.NewProxy(t, w.Node.URL())
		path := b.record(t, status, "landed")
		bad.Set(testkit.Faults{Call: testkit.Unindexed})
		harness.NewOperator(t).Check(path, bad.URL).Want(t, "landed", "unverifiable")
		unlogged := b.record(t, status, "ether, passed on")
		if !b.tokensOnly {
			bad.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
				if c.Method == "eth_getBalance" {
					return testkit.Refusal(-32000, "missing trie node")
				}
				return nil
			}})
			harness.NewOperator(t).Check(unlogged, bad.URL).Want(t, "ether, passed on", b.withoutState(got))
		}
		bad.Set(testkit.Faults{})
		bad.Front("")
		harness.NewOperator(t).Check(path, bad.URL).Want(t, "landed", "unchecked")
	}
}

// record writes the rows with these ids, or with none given all of them.
func (b *table) record(t *testing.T, status string, ids ...string) string {
	var lines []stage.Line
	for _, row := range b.rows {
		row.Status = status
		if len(ids) == 0 || slices.Contains(ids, row.ID) {
			lines = append(lines, row.Line)
		}
	}
	return testkit.Record(t, lines...)
}

// checkRows reports every row with one status, and compares the verdicts and what the sweep finds.
func (b *table) checkRows(t *testing.T, status, url string) harness.Report {
	t.Helper()
	got := harness.NewOperator(t).Check(b.record(t, status), url, "--sweep")
	for _, row := range b.rows {
		got.Want(t, row.ID, map[string]string{"success": row.ifSuccess, "failure": row.ifFailure}[status])
	}
	b.checkSweep(t, got)
	return got
}

func (b *table) checkAttribution(t *testing.T, got harness.Report, status string) {
	t.Helper()
	landed := got.ByID(t, "landed")
	if a := landed.Attribution; a == nil || a.Method != b.method || a.Via != b.via || a.Strength != "proven" {
		t.Errorf("attributed as %+v, want %s via %s, proven", a, b.method, b.via)
	}
	if landed.Block == 0 || landed.GasUsed == 0 || landed.Finality == "" {
		t.Errorf("block, gas or finality is missing: %+v", landed)
	}
	wrong := got.ByID(t, "wrong amount")
	claimed, _, _ := strings.Cut(wrong.Claimed, " dUSD")
	actual, _, _ := strings.Cut(wrong.Actual, " dUSD")
	if claimed != actual+"0" {
		t.Errorf("claimed %q beside %q, want ten times as many dUSD", wrong.Claimed, wrong.Actual)
	}
	if b.hiding != nil && status == "success" {
		harness.WantText(t, got.ByID(t, "failed inside").RevertReason, "balance too low")
	}
}

func (b *table) checkSweep(t *testing.T, got harness.Report) {
	t.Helper()
	var found, want []string
	for _, e := range got.Executions {
		if e.Verdict == "unreported" {
			found = append(found, e.TxHash)
		}
	}
	for _, hash := range b.unreported {
		want = append(want, hash.Hex())
	}
	if !slices.Equal(found, want) {
		t.Errorf("unreported: %v, want %v", found, want)
	}
}

// withoutState is the verdict on ether that a contract passed on, where no replay can be had.
// EIP-7708's logs need none.
func (b *table) withoutState(withState harness.Report) string {
	var head struct {
		Slot *uint64 `json:"slotNumber"`
	}
	b.Do(rpc.NewCall(&head, "eth_getBlockByNumber", rpc.Latest, false))
	if head.Slot == nil {
		return "unverifiable"
	}
	i := slices.IndexFunc(withState.Executions, func(e harness.Execution) bool { return e.ID == "ether, passed on" })
	return withState.Executions[i].Verdict
}
