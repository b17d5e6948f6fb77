package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// foundry is what forge script writes under broadcast/.
type foundry struct{}

func (foundry) name() string { return "Foundry's broadcast" }

// A broadcast is what it writes for one chain.
type broadcast struct {
	Transactions []forgeTransaction `json:"transactions"`
	Receipts     []forgeReceipt     `json:"receipts"`
	Timestamp    uint64             `json:"timestamp"`
	Chain        uint64             `json:"chain"`
	// A script for several chains has one of these for each.
	Deployments []broadcast `json:"deployments"`
}

type forgeTransaction struct {
	Hash        common.Hash `json:"hash"`
	Type        string      `json:"transactionType"`
	Contract    string      `json:"contractName"`
	Function    string      `json:"function"`
	Transaction struct {
		From    common.Address `json:"from"`
		Nonce   *uint64        `json:"nonce"`
		ChainID uint64         `json:"chainId"`
	} `json:"transaction"`
}

type forgeReceipt struct {
	Hash   common.Hash    `json:"transactionHash"`
	Status *uint64        `json:"status"`
	From   common.Address `json:"from"`
	Block  uint64         `json:"blockNumber"`
	Index  uint64         `json:"transactionIndex"`
}

func (foundry) read(p *Parser, o object) bool {
	transactions := cmp.Or(o.row.Get("transactions"), o.row.Get("deployments"))
	if !strings.Contains(transactions, `"transactionType"`) || !strings.Contains(transactions, `"transaction"`) {
		return false
	}
	var b broadcast
	if err := chains.Unmarshal(o.text, &b); err != nil {
		err = fmt.Errorf("it looks like Foundry's broadcast, but cannot be read: %w", err)
		p.reject(o.item("transactions", 0).line, o.text, err)
		return true
	}
	b.read(p, func(i int) object { return o.item("transactions", i) })
	for i, part := range b.Deployments {
		part.read(p, func(int) object { return o.item("deployments", i) })
	}
	return true
}

// item is an item of one of the object's arrays, or else the object itself.
func (o object) item(path string, i int) object {
	for _, a := range o.arrays {
		if a.path == path && i < len(a.items) {
			return object{line: a.items[i].line, text: a.items[i].text}
		}
	}
	return o
}

// read claims nothing of what each transaction did, since not every misfiled hash can be put right.
func (b broadcast) read(p *Parser, itemAt func(int) object) {
	if moved := b.refile(); moved > 0 {
		const note = "Foundry filed %d hashes under the wrong transactions, so they are matched by nonce"
		p.sink.Note(fmt.Sprintf(note, moved))
	}
	statuses := map[common.Hash]reconcile.Status{}
	for _, r := range b.Receipts {
		if r.Hash != (common.Hash{}) {
			p.sink.Unread(Unread{Line: itemAt(0).line, Hex: r.Hash.Hex(), Why: Unplaced})
		}
		switch {
		case r.Status == nil:
		case *r.Status == 1:
			statuses[r.Hash] = reconcile.StatusSuccess
		default:
			statuses[r.Hash] = reconcile.StatusFailure
		}
	}
	for i, tx := range b.Transactions {
		if tx.Hash == (common.Hash{}) {
			p.sink.Note("transactions with no hash were never sent, as in a dry run, and are left out")
			continue
		}
		p.emit(itemAt(i), &reconcile.Execution{
			ID:      tx.Hash.Hex()[:18],
			Time:    b.time(),
			ChainID: cmp.Or(b.Chain, tx.Transaction.ChainID),
			Agent:   tx.Transaction.From,
			Action:  tx.action(),
			Status:  cmp.Or(statuses[tx.Hash], reconcile.StatusPending),
			TxHash:  tx.Hash,
			Nonce:   tx.Transaction.Nonce,
		}, true)
	}
}

// refile gives each transaction its own hash, and returns how many had another's.
// A sender's transactions are mined in the order of their nonces, so its receipts tell which is which.
func (b broadcast) refile() (moved int) {
	sent := map[common.Address][]*forgeTransaction{}
	for i := range b.Transactions {
		if tx := &b.Transactions[i]; tx.Hash != (common.Hash{}) && tx.Transaction.Nonce != nil {
			sent[tx.Transaction.From] = append(sent[tx.Transaction.From], tx)
		}
	}
	mined := map[common.Address][]forgeReceipt{}
	for _, r := range b.Receipts {
		if r.Block != 0 {
			mined[r.From] = append(mined[r.From], r)
		}
	}
	for sender, transactions := range sent {
		receipts := mined[sender]
		if !haveSameHashes(transactions, receipts) {
			continue
		}
		slices.SortStableFunc(transactions, func(a, b *forgeTransaction) int {
			return cmp.Compare(*a.Transaction.Nonce, *b.Transaction.Nonce)
		})
		slices.SortStableFunc(receipts, func(a, b forgeReceipt) int {
			return cmp.Or(cmp.Compare(a.Block, b.Block), cmp.Compare(a.Index, b.Index))
		})
		for i, tx := range transactions {
			if tx.Hash != receipts[i].Hash {
				tx.Hash = receipts[i].Hash
				moved++
			}
		}
	}
	return moved
}

func haveSameHashes(transactions []*forgeTransaction, receipts []forgeReceipt) bool {
	surplus := map[common.Hash]int{}
	for _, tx := range transactions {
		surplus[tx.Hash]++
	}
	for _, r := range receipts {
		surplus[r.Hash]--
	}
	maps.DeleteFunc(surplus, func(_ common.Hash, n int) bool { return n == 0 })
	return len(surplus) == 0
}

func (b broadcast) time() time.Time {
	switch {
	case b.Timestamp == 0, b.Timestamp > 1e14:
		return time.Time{}
	case b.Timestamp > 1e11: // newer versions write milliseconds
		return time.UnixMilli(int64(b.Timestamp)).UTC()
	}
	return time.Unix(int64(b.Timestamp), 0).UTC()
}

func (tx forgeTransaction) action() string {
	if strings.HasPrefix(tx.Type, "CREATE") {
		return "deploy " + cmp.Or(tx.Contract, "a contract")
	}
	return cmp.Or(strings.Trim(tx.Contract+"."+tx.Function, "."), "call")
}
