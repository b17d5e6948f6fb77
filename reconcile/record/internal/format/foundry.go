package format

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// A broadcast is what forge script writes for one chain.
type broadcast struct {
	Transactions []struct {
		Hash        common.Hash `json:"hash"`
		Type        string      `json:"transactionType"`
		Contract    string      `json:"contractName"`
		Function    string      `json:"function"`
		Transaction struct {
			From    common.Address `json:"from"`
			Nonce   *uint64        `json:"nonce"`
			ChainID uint64         `json:"chainId"`
		} `json:"transaction"`
	} `json:"transactions"`
	Receipts []struct {
		Hash   common.Hash `json:"transactionHash"`
		Status *uint64     `json:"status"`
	} `json:"receipts"`
	Timestamp uint64 `json:"timestamp"`
	Chain     uint64 `json:"chain"`
	// A script for several chains has one of these for each.
	Deployments []broadcast `json:"deployments"`
}

// foundry reads a broadcast file, and reports whether this was one.
func (d *document) foundry(text []byte, row fields.Row) bool {
	transactions := cmp.Or(row.Get("transactions"), row.Get("deployments"))
	if !strings.Contains(transactions, `"transactionType"`) || !strings.Contains(transactions, `"transaction"`) {
		return false
	}
	lineOf := func(path string, i int) int {
		for _, a := range d.arrays {
			if a.path == path && i < len(a.items) {
				return a.items[i].line
			}
		}
		return d.lines.at(0)
	}
	var b broadcast
	if err := chains.Unmarshal(text, &b); err != nil {
		d.reject(lineOf("transactions", 0), text, fmt.Errorf("it looks like Foundry's broadcast, but cannot be read: %w", err))
		return true
	}
	d.broadcast(b, func(i int) int { return lineOf("transactions", i) })
	for i, part := range b.Deployments {
		d.broadcast(part, func(int) int { return lineOf("deployments", i) })
	}
	return true
}

// broadcast claims nothing of what each transaction did: forge has been known to pair hashes with the wrong ones.
func (d *document) broadcast(b broadcast, lineOf func(int) int) {
	statuses := map[common.Hash]reconcile.Status{}
	for _, r := range b.Receipts {
		if r.Status != nil {
			statuses[r.Hash] = map[bool]reconcile.Status{true: reconcile.StatusSuccess, false: reconcile.StatusFailure}[*r.Status == 1]
		}
	}
	var at time.Time
	switch {
	case b.Timestamp > 1e14:
	case b.Timestamp > 1e11: // newer versions write milliseconds
		at = time.UnixMilli(int64(b.Timestamp)).UTC()
	case b.Timestamp > 0:
		at = time.Unix(int64(b.Timestamp), 0).UTC()
	}
	for i, tx := range b.Transactions {
		if tx.Hash == (common.Hash{}) {
			d.sink.Note("transactions with no hash were never sent, as in a dry run, and are left out")
			continue
		}
		action := strings.Trim(tx.Contract+"."+tx.Function, ".")
		if strings.HasPrefix(tx.Type, "CREATE") {
			action = "deploy " + cmp.Or(tx.Contract, "a contract")
		}
		d.sink.Execution(lineOf(i), &reconcile.Execution{
			ID: tx.Hash.Hex()[:18], Time: at, ChainID: cmp.Or(b.Chain, tx.Transaction.ChainID), Agent: tx.Transaction.From, Action: cmp.Or(action, "call"),
			Status: cmp.Or(statuses[tx.Hash], reconcile.StatusPending), TxHash: tx.Hash, Nonce: tx.Transaction.Nonce,
		}, true)
	}
}
