package wrapper

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
)

// This file derives, from the descriptors, what to look for in logs.

// Traces selects the events that a relayed action of the wallet would leave. Anyone can emit these, so each
// is a lead and no more. Each filter costs a call, so there is one for each place that can name the wallet.
func Traces(wallet common.Address) (filters []chains.Filter) {
	topics := map[walletPlace][]common.Hash{
		inTopic1: {abi.TransferTopic, abi.ApprovalTopic},
		inTopic2: slices.Clone(effects.MultiTokenTopics),
	}
	for _, d := range registry {
		for _, e := range d.events {
			topics[e.wallet] = append(topics[e.wallet], e.topic)
		}
	}
	for _, place := range []walletPlace{inTopic1, inTopic2, inTopic3, asEmitter} {
		if len(topics[place]) > 0 {
			filters = append(filters, place.filter(topics[place], wallet))
		}
	}
	return filters
}

func (place walletPlace) filter(topics []common.Hash, wallet common.Address) chains.Filter {
	if place == asEmitter {
		return chains.Filter{Addresses: []common.Address{wallet}, Topics: [][]common.Hash{topics}}
	}
	byPosition := make([][]common.Hash, place+1)
	byPosition[0] = topics
	byPosition[place] = []common.Hash{abi.AddressTopic(wallet)}
	return chains.Filter{Topics: byPosition}
}

// Nonces lists the views that the wallet's wrapped actions raise.
func Nonces(env Env, wallet common.Address) (views []chains.View) {
	for _, d := range registry {
		if d.nonces != nil {
			views = append(views, d.nonces(env, wallet)...)
		}
	}
	return views
}

// OwnHashFilters selects the events that could carry these hashes as an action's own.
// The last filter is for any wallet at all, and so suits only a short span.
//
// Each filter costs a call, so those of all known contracts are merged into one.
func OwnHashFilters(env Env, hashes []common.Hash) (filters []chains.Filter) {
	var emitters []common.Address
	var indexed, fromWallets, unindexed []common.Hash
	for _, d := range registry {
		switch own := d.ownHash; {
		case own == nil:
		case own.unindexed:
			unindexed = append(unindexed, own.topics...)
		case own.emitters == nil:
			fromWallets = append(fromWallets, own.topics...)
		default:
			emitters = append(emitters, own.emitters(env)...)
			indexed = append(indexed, own.topics...)
		}
	}
	keys := slices.Clone(hashes)
	for _, wallet := range env.Agents {
		keys = append(keys, abi.AddressTopic(wallet))
	}
	filters = append(filters, chains.Filter{Addresses: emitters, Topics: [][]common.Hash{indexed, keys}})
	if len(env.Agents) > 0 {
		filters = append(filters, chains.Filter{Addresses: env.Agents, Topics: [][]common.Hash{fromWallets}})
	}
	return append(filters, chains.Filter{Topics: [][]common.Hash{slices.Concat(fromWallets, unindexed)}})
}

// OwnHash is the hash by which a wrapper's event knows its action, or zero.
func OwnHash(l chains.Log) common.Hash {
	for _, d := range registry {
		if d.ownHash == nil {
			continue
		}
		if hash := d.ownHash.read(l); hash != (common.Hash{}) {
			return hash
		}
	}
	return common.Hash{}
}

// Plain reports whether the receipt alone shows that nothing was wrapped for its sender.
func Plain(env Env, receipt *chains.Receipt) bool {
	to := receipt.To
	if to != nil && *to == receipt.From {
		return false // an EIP-7702 wallet may have given itself orders
	}
	for i := range registry {
		d := &registry[i]
		if to != nil && d.isContract != nil && d.isContract(env, *to) {
			return false
		}
		if slices.ContainsFunc(receipt.Logs, d.logsOutcome) {
			return false
		}
	}
	return true
}

// logsOutcome reports whether the log is this wrapper's word on whether an action succeeded.
func (d *descriptor) logsOutcome(l chains.Log) bool {
	return len(l.Topics) > 0 && slices.ContainsFunc(d.events, func(e event) bool {
		return e.topic == l.Topics[0] && !e.successOnly
	})
}
