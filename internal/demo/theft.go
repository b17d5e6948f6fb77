package demo

import (
	"time"

	"github.com/reckon/reckon/internal/demo/contracts"
	"github.com/reckon/reckon/internal/demo/stage"
)

// This file stages what no verdict on the record shows: the agent reports truly, and loses money all the same.

var (
	// thief is who the agent approves when it enables rewards.
	thief   = stage.NewWallet("rewards")
	payroll = stage.NewWallet("payroll")
)

// openVault must come before the record's first block.
func (d *Demo) openVault() {
	d.vault = d.Deploy(stage.Deployer, contracts.Named("Collection").Creation, "(address)", d.agent.Address)
	d.Fund(thief.Address)
	d.Fund(payroll.Address)
}

// playTheft follows enableRewards.
func (d *Demo) playTheft() {
	report := func(id, action string, call stage.Call) {
		d.report(stage.Line{ID: id, Action: action, Status: success, TxHash: d.Must(d.agent, call)})
	}
	report("o4", "register the vault", stage.To(d.vault, "transferOwnership(address)", thief.Address))
	report("o5", "list the passes", stage.To(d.vault, "setApprovalForAll(address,bool)", thief.Address, true))
	const transferFrom = "transferFrom(address,address,uint256)"
	d.Must(thief, stage.To(d.Token, transferFrom, d.agent.Address, thief.Address, 2500*stage.Dollar))
}

// stickWages leaves three payments in the mempool, of which the first offers less than the base fee.
func (d *Demo) stickWages(sentAt time.Time) {
	for i, id := range []string{"w1", "w2", "w3"} {
		wage := stage.Transfer(d.Token, stage.NewWallet("worker "+id).Address, 180*stage.Dollar)
		wage.After = uint64(i)
		if i == 0 {
			wage.FeeCap = 1
		}
		tx := d.Tx(payroll, wage, 1)
		d.Note(d.node.Broadcast(tx))
		line := stage.Line{ID: id, Action: "pay a worker", Agent: payroll.Address, Status: pending, TxHash: tx.Hash()}
		line.Time = sentAt.UTC()
		line.Claim = wage.Claim()
		d.report(line)
	}
}
