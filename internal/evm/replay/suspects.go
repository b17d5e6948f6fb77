package replay

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// This file judges which transactions may have written a piece of state, without running them.

// A need is state that a transaction reads, as closely as logs and calldata could name it.
type need struct {
	kind    kind
	address common.Address
	// holder, unless zero, is whose entry in a mapping the slot is.
	holder common.Address
}

var (
	depositTopic    = abi.Topic("Deposit(address,uint256)")
	withdrawalTopic = abi.Topic("Withdrawal(address,uint256)")
	// holderTopics are the events with which a well-known token changes only the entries of those that it names.
	holderTopics = []common.Hash{
		abi.TransferTopic, abi.ApprovalTopic, depositTopic, withdrawalTopic,
		abi.Topic("AuthorizationUsed(address,bytes32)"),
	}
)

// A footprint is what a transaction and its receipt show of it.
type footprint struct {
	from, to common.Address
	logs     []chains.Log
	// text holds every address that it names, among other bytes.
	text []byte
	// signers are the accounts whose nonces it uses: its sender, and those of its authorizations.
	signers []common.Address
	failed  bool
	// quiet is set if it failed, or made a call and logged nothing, so that its receipt does not show what it is about.
	quiet bool
}

func footprintOf(tx *Tx, receipt *chains.Receipt) footprint {
	f := footprint{
		from:    tx.From,
		to:      crypto.CreateAddress(tx.From, tx.Nonce),
		logs:    slices.DeleteFunc(slices.Clone(receipt.Logs), chains.IsPolygonLog),
		signers: []common.Address{tx.From},
		failed:  receipt.Status != nil && *receipt.Status == 0,
	}
	if tx.To != nil {
		f.to = *tx.To
	}
	f.quiet = f.failed || (len(f.logs) == 0 && len(tx.Input) > 0)
	for _, authorization := range tx.Delegations() {
		if signer, err := authorization.Authority(); err == nil {
			f.signers = append(f.signers, signer)
		}
	}
	f.text = slices.Concat(f.from[:], f.to[:], tx.Input)
	for _, entry := range tx.AccessList {
		f.text = append(f.text, entry.Address[:]...)
	}
	for _, log := range f.logs {
		f.text = append(f.text, log.Address[:]...)
		for _, topic := range log.Topics {
			f.text = append(f.text, topic[:]...)
		}
		f.text = append(f.text, log.Data...)
	}
	return f
}

func (f *footprint) names(address common.Address) bool { return bytes.Contains(f.text, address[:]) }

func (f *footprint) loggedBy(address common.Address, matches func(chains.Log) bool) bool {
	return slices.ContainsFunc(f.logs, func(log chains.Log) bool { return log.Address == address && matches(log) })
}

func isWrapping(log chains.Log) bool { return log.Is(depositTopic, 2) || log.Is(withdrawalTopic, 2) }

func isHolderEvent(log chains.Log) bool {
	return len(log.Topics) > 0 && slices.Contains(holderTopics, log.Topics[0])
}

// suspects lists, in order, the transactions of the block that may have written what is needed.
func (b *Block) suspects(n need) []int {
	found, known := b.suspected[n]
	if known {
		return found
	}
	for i := range b.footprints {
		if b.mayWrite(&b.footprints[i], n) {
			found = append(found, i)
		}
	}
	b.suspected[n] = found
	return found
}

func (b *Block) mayWrite(f *footprint, n need) bool {
	if n.kind == slotKey {
		return !f.failed && b.mayWriteSlot(f, n)
	}
	switch {
	case slices.Contains(f.signers, n.address), n.kind == balanceKey && n.address == b.Coinbase:
		return true
	case f.failed, n.kind == codeKey:
		return false
	case n.address == b.chain.Wrapped:
		return f.loggedBy(n.address, isWrapping)
	case !isAddress(n.address[:]):
		// The address of a precompile would be found in any small number.
		return f.to == n.address
	}
	return f.names(n.address)
}

func (b *Block) mayWriteSlot(f *footprint, n need) bool {
	if _, wellKnown := b.chain.Tokens[n.address]; wellKnown {
		// Half of a block names such a token, and it logs all that it changes. A mint or a burn names no holder.
		holder := common.BytesToHash(n.holder[:])
		return f.loggedBy(n.address, func(log chains.Log) bool {
			return !isHolderEvent(log) || slices.Contains(log.Topics, holder)
		})
	}
	return f.names(n.address) && (n.holder == common.Address{} || f.names(n.holder))
}

// loggedNeeds is what a transaction must have read, by its logs. Knowing that before it runs saves round trips.
func (b *Block) loggedNeeds(i int) []need {
	f := &b.footprints[i]
	needs := []need{{kind: balanceKey, address: f.from}}
	for _, log := range f.logs {
		switch {
		case log.Is(abi.TransferTopic, 3):
			needs = append(needs, need{slotKey, log.Address, log.Party(1)}, need{slotKey, log.Address, log.Party(2)})
		case log.Address == b.chain.Wrapped && log.Is(withdrawalTopic, 2):
			needs = append(needs, need{kind: balanceKey, address: log.Address})
		case !isHolderEvent(log):
			needs = append(needs, need{kind: slotKey, address: log.Address})
		}
	}
	return needs
}

// needsOf is what a run read.
func (b *Block) needsOf(r *Run) (needs []need) {
	opening := newWorld(b.base)
	for k := range r.reads {
		n := need{k.kind, k.address, r.holders[k.slot]}
		if k.kind == accountKey {
			// Being named does not change an account that was there before the block. Only its own signature does.
			if value, _ := opening.account(k.address); value != (common.Hash{}) {
				n.kind = codeKey
			}
		}
		if k.kind != blockHashKey {
			needs = append(needs, n)
		}
	}
	return needs
}

// AddPreimage is told of each hash that the EVM takes. Solidity keeps a mapping's entry at the hash of its key and
// the mapping's own slot. In nested mappings the first address is the holder, as the owner is in an allowance.
func (m *machine) AddPreimage(hash common.Hash, preimage []byte) {
	if len(preimage) != 64 {
		return
	}
	holder, nested := m.run.holders[common.Hash(preimage[32:])]
	if !nested && !isAddress(preimage[:32]) {
		return
	}
	if !nested {
		holder = common.BytesToAddress(preimage[:32])
	}
	m.run.holders[hash] = holder
}

// isAddress tells an address from a hash, and from a small number such as an id or a tick.
func isAddress(word []byte) bool {
	length := len(bytes.TrimLeft(word, "\x00"))
	return 12 <= length && length <= common.AddressLength
}
