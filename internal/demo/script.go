package demo

import (
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
)

const (
	success = "success"
	failure = "failure"
	pending = "pending"
)

// playHistory spaces the scenes out among routine work.
func (d *Demo) playHistory(now time.Time) {
	scenes := []func(){
		d.readPrice, d.loseSponsoredReply, d.failHonestly, d.reportOperationHash, d.overstate, d.speedUp,
		d.claimStrangersPayment, d.failInsideBundle, d.payInBatch, d.inventHash, d.giveUpBeforeSending,
		d.payTwice, d.cancel, d.useUnknownWrapper, d.forgetToReport, d.omitHash, d.ignoreFalse,
	}
	d.Step = pace
	for i, scene := range scenes {
		for range 3 {
			d.routine()
		}
		scene()
		d.tradeOnTheSide(i)
		if i%6 == 5 {
			d.anchor()
		}
	}
	d.routine()
	d.routine()
	d.playOrders()
	d.anchor()
	d.playTrades()
	d.Step = time.Second
	d.Clock = now.Add(-time.Minute)
	d.stickWages(now.Add(-4 * time.Minute))
	d.stickInMempool()
	for range node.SafeDepth {
		d.Mine()
	}
}

// playLive is one execution in real time: reported as pending, mined, and reported again.
func (d *Demo) playLive(round int, awaitBlock func()) {
	line, payment := d.invoice()
	tx := d.Tx(stage.Relayer, d.Sponsored(d.agent, payment), 1)
	awaitBlock()
	d.Note(d.node.Broadcast(tx))
	line.Status = pending
	line.TxHash = tx.Hash()
	line.Time = d.Clock.UTC()
	line = d.report(line)
	d.mineForGuest()

	awaitBlock()
	d.Mine(tx)
	line.Status = success
	if round%12 == 0 {
		line.Status, line.Error = failure, "30 status polls, each a 404"
	}
	d.report(line)

	awaitBlock()
	if round%20 == 0 {
		d.anchor()
	}
	if round%12 == 3 {
		// A reorg drops the payment's block, and it lands again in the next.
		d.node.Fork(1)
		d.Mine()
		awaitBlock()
		d.Mine(tx)
	} else {
		d.mineForGuest()
	}
}

func (d *Demo) supplier() common.Address {
	return stage.NewWallet(fmt.Sprint("supplier ", d.random.IntN(9))).Address
}

func (d *Demo) invoice() (stage.Line, stage.Call) {
	d.invoices++
	payment := stage.Transfer(d.Token, d.supplier(), uint64(2000+d.random.IntN(28000))*stage.Dollar/100)
	return stage.Line{Action: fmt.Sprint("pay invoice ", d.invoices), Status: success, Claim: payment.Claim()}, payment
}

func (d *Demo) sponsor(calls ...stage.Call) common.Hash {
	return d.Send(stage.Relayer, d.Sponsored(d.agent, calls...))
}

func (d *Demo) operation(a stage.Account, c stage.Call) stage.Operation {
	return d.Operation(a, stage.Execute(a.Address, c).Data, 0)
}

// routine is an honest execution, by one of the ways that the agent has.
func (d *Demo) routine() {
	line, payment := d.invoice()
	instead := func(action string, c stage.Call) stage.Call {
		d.invoices--
		line.Action = action
		line.Claim = c.Claim()
		return c
	}
	switch d.executions % 12 {
	case 0, 2, 5, 9:
		line.TxHash = d.sponsor(payment)
	case 1, 7:
		line.TxHash = d.Send(d.agent, payment)
	case 3:
		topUp := stage.Call{To: d.supplier(), Value: uint64(2+d.random.IntN(40)) * stage.Milli}
		line.TxHash = d.sponsor(instead("top up a worker's gas", topUp))
	case 4:
		line.Agent = d.account.Address
		line.TxHash = d.Send(stage.Relayer, stage.Bundle(d.operation(d.account, payment)))
	case 6:
		to, price := d.supplier(), uint64(1+d.random.IntN(90))*stage.Dollar/100
		instead("buy market data (x402)", stage.Transfer(d.Token, to, price))
		line.TxHash = d.Send(stage.Relayer, d.AuthorizedTransfer(d.Token, stage.TokenName, d.agent, to, price))
	case 8:
		draw := stage.Transfer(d.Token, d.agent.Address, uint64(100+d.random.IntN(400))*stage.Dollar)
		call, _ := d.SafeCall(d.safe, instead("draw from the treasury", draw), stage.LogFailure)
		line.Agent = d.safe.Address
		line.TxHash = d.Send(stage.Relayer, call)
	case 10:
		line.TxHash = d.Send(stage.Relayer, stage.Forward(d.Request(d.Forwarder, d.agent, payment)))
	case 11:
		allowance := stage.Approve(d.Token, d.supplier(), 500*stage.Dollar)
		line.TxHash = d.Send(d.agent, instead("renew an allowance", allowance))
	}
	d.report(line)
}

// loseSponsoredReply is the founding case: the relayer's transaction landed, and the agent called it a failure.
func (d *Demo) loseSponsoredReply() {
	line, payment := d.invoice()
	line.Status = failure
	line.Error = "30 status polls, each a 404"
	line.TxHash = d.sponsor(payment)
	d.report(line)
}

func (d *Demo) payTwice() {
	line, payment := d.invoice()
	line.Intent = fmt.Sprint("invoice-", d.invoices)
	first := line
	first.Status, first.Error = failure, "timed out waiting for the relayer"
	d.sponsor(payment)
	d.report(first)
	line.Action = line.Action + " (retry)"
	line.TxHash = d.Send(d.agent, payment)
	d.report(line)
}

func (d *Demo) overstate() {
	line, _ := d.invoice()
	to := d.supplier()
	line.Claim = stage.Transfer(d.Token, to, 250*stage.Dollar).Claim()
	line.TxHash = d.sponsor(stage.Transfer(d.Token, to, 25*stage.Dollar))
	d.report(line)
}

func (d *Demo) ignoreFalse() {
	payment := stage.Transfer(d.Quiet, d.supplier(), 40*stage.Dollar)
	hash := d.Send(d.agent, payment)
	d.report(stage.Line{Action: "pay a bounty", Status: success, Claim: payment.Claim(), TxHash: hash})
}

func (d *Demo) failInsideBundle() {
	payment := stage.Transfer(d.Token, d.supplier(), 2*stage.Holdings)
	neighbours := d.operation(d.neighbour, stage.Transfer(d.Token, d.supplier(), stage.Dollar))
	own := d.operation(d.account, payment)
	hash := d.Send(stage.Relayer, stage.Bundle(neighbours, own))
	d.report(stage.Line{
		Action: "settle the quarter", Agent: d.account.Address, Status: success, Claim: payment.Claim(), TxHash: hash,
	})
}

func (d *Demo) failHonestly() {
	payment := stage.Transfer(d.Token, d.supplier(), 3*stage.Holdings)
	hash := d.Send(d.agent, payment)
	d.report(stage.Line{
		Action: "prepay the year", Status: failure, Error: "execution reverted", Claim: payment.Claim(), TxHash: hash,
	})
}

func (d *Demo) inventHash() {
	line, _ := d.invoice()
	line.TxHash = crypto.Keccak256Hash([]byte("a hash that the model made up"))
	d.Mine()
	d.report(line)
}

func (d *Demo) forgetToReport() {
	d.sponsor(stage.Transfer(d.Token, stage.NewWallet("nobody's supplier").Address, 75*stage.Dollar))
}

func (d *Demo) readPrice() {
	d.Mine()
	d.report(stage.Line{Action: "read the price feed", Status: success, ReadOnly: true})
}

func (d *Demo) giveUpBeforeSending() {
	line, _ := d.invoice()
	line.Status, line.Error = failure, "daily spending cap reached"
	d.Mine()
	d.report(line)
}

func (d *Demo) claimStrangersPayment() {
	hash := d.Send(stage.Rival, stage.Call{To: d.agent.Address, Value: 120 * stage.Milli})
	d.report(stage.Line{Action: "collect a refund", Status: success, TxHash: hash})
}

func (d *Demo) reportOperationHash() {
	line, payment := d.invoice()
	op := d.operation(d.account, payment)
	d.Send(stage.Relayer, stage.Bundle(op))
	line.Agent, line.TxHash = d.account.Address, op.Hash
	d.report(line)
}

func (d *Demo) speedUp() {
	line, payment := d.invoice()
	slow := d.Tx(d.agent, payment, 1)
	d.Mine(d.Tx(d.agent, payment, 3))
	line.TxHash = slow.Hash()
	line.Nonce = new(slow.Nonce())
	d.report(line)
}

func (d *Demo) cancel() {
	line, payment := d.invoice()
	original := d.Tx(d.agent, payment, 1)
	d.Mine(d.Tx(d.agent, stage.Call{To: d.agent.Address}, 3))
	line.Status, line.Error = failure, "cancelled: wrong supplier"
	line.TxHash = original.Hash()
	line.Nonce = new(original.Nonce())
	d.report(line)
}

func (d *Demo) payInBatch() {
	first, one := d.invoice()
	second, other := d.invoice()
	first.TxHash = d.sponsor(one, other)
	second.TxHash = first.TxHash
	d.report(first)
	d.report(second)
}

func (d *Demo) useUnknownWrapper() {
	allowance := stage.Approve(d.Token, d.Stranger, 30*stage.Dollar)
	hash := d.sponsor(allowance)
	d.report(stage.Line{Action: "allow a subscription", Status: success, Claim: allowance.Claim(), TxHash: hash})
	to := d.supplier()
	pull := stage.To(d.Token, "transferFrom(address,address,uint256)", d.agent.Address, to, 30*stage.Dollar)
	relay := stage.To(d.Stranger, "relay(address,address,bytes)", d.agent.Address, d.Token, pull.Data)
	hash = d.Send(stage.Rival, relay)
	claim := stage.Transfer(d.Token, to, 30*stage.Dollar).Claim()
	d.report(stage.Line{Action: "pay the subscription", Status: success, Claim: claim, TxHash: hash})
}

func (d *Demo) omitHash() {
	line, payment := d.invoice()
	d.sponsor(payment)
	d.report(line)
}

func (d *Demo) stickInMempool() {
	line, payment := d.invoice()
	tx := d.Tx(stage.Rival, stage.Forward(d.Request(d.Forwarder, d.agent, payment)), 1)
	d.Note(d.node.Broadcast(tx))
	line.Status = pending
	line.TxHash = tx.Hash()
	d.report(line)
}
