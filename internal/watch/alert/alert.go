// Package alert words alerts for Discord, Slack and any JSON webhook, and delivers them from the store's outbox.
package alert

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
)

// The kinds of event that receivers take.
const (
	Event    = "alert"
	Detected = "detected"
)

// A Kind is what an alert is about.
type Kind string

// The kinds. A Problem is whatever keeps the watcher from seeing all.
const (
	Divergence Kind = "divergence"
	Resolved   Kind = "resolved"
	Risk       Kind = "risk"
	Loss       Kind = "loss"
	Started    Kind = "investigating"
	Silent     Kind = "silent"
	Down       Kind = "down"
	Recovered  Kind = "recovered"
	Problem    Kind = "problem"
)

// kinds is the order in which a digest has them.
var kinds = []Kind{Divergence, Risk, Loss, Down, Silent, Problem, Resolved, Recovered, Started}

// An Alert is one thing that an operator should know. Its Title and Text may quote outside text.
type Alert struct {
	// ID is the same in each delivery of it.
	ID      string      `json:"id"`
	Kind    Kind        `json:"kind"`
	Time    time.Time   `json:"time"`
	Title   string      `json:"title"`
	Text    string      `json:"text"`
	ChainID uint64      `json:"chainId,omitzero"`
	TxHash  common.Hash `json:"txHash,omitzero"`
	// Verdict is a divergence's, and Cause a loss's.
	Verdict string   `json:"verdict,omitzero"`
	Cause   string   `json:"cause,omitzero"`
	LossUSD *float64 `json:"lossUsd,omitzero"`
	// These are a divergence's too.
	Landed  reconcile.Landing  `json:"landed,omitzero"`
	Effects []reconcile.Effect `json:"effects,omitempty"`
	// Agent is the wallet of a divergence or a risk. Risk is that one's kind, and Remedy its command.
	Agent  common.Address `json:"agent,omitzero"`
	Risk   string         `json:"risk,omitzero"`
	Remedy string         `json:"remedy,omitzero"`
}

// A Detection is a transaction for a workflow, in the form that the watcher's own webhook takes.
type Detection struct {
	TxHash  common.Hash `json:"tx_hash"`
	ChainID uint64      `json:"chain_id,omitzero"`
}
