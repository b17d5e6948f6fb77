// Package export writes executions as records that reckon, a spreadsheet or a reader can open.
package export

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// A Line is an execution in the record's own form.
type Line struct {
	ID                 string           `json:"id"`
	Time               time.Time        `json:"time,omitzero"`
	Began              time.Time        `json:"began,omitzero"`
	ChainID            uint64           `json:"chainId,omitzero"`
	Agent              common.Address   `json:"agent,omitzero"`
	Action             string           `json:"action,omitzero"`
	Status             reconcile.Status `json:"status,omitzero"`
	TxHash             common.Hash      `json:"txHash,omitzero"`
	OrderUID           string           `json:"orderUid,omitzero"`
	Error              string           `json:"error,omitzero"`
	Nonce              *uint64          `json:"nonce,omitzero"`
	AuthorizationNonce common.Hash      `json:"authorizationNonce,omitzero"`
	ValidBefore        uint64           `json:"validBefore,omitzero,string"`
	EntryPoint         common.Address   `json:"entryPoint,omitzero"`
	OperationNonce     string           `json:"operationNonce,omitzero"`
	AfterBlock         uint64           `json:"afterBlock,omitzero"`
	Intent             string           `json:"intent,omitzero"`
	ReadOnly           bool             `json:"readOnly,omitzero"`
	Claim              Claim            `json:"claim,omitzero"`
	ExpectedOut        quote            `json:"expectedOut,omitzero"`
	// Swept places an action that was found on chain, and in no record.
	Swept string `json:"swept,omitzero"`
}

type quote struct {
	Asset  string `json:"asset"`
	Amount string `json:"amount"`
}

// LineOf is an execution as it was reported.
func LineOf(e *reconcile.Execution) Line {
	l := Line{
		ID:         e.ID,
		Time:       e.Time,
		ChainID:    e.ChainID,
		Agent:      e.Agent,
		Action:     e.Action,
		Status:     e.Status,
		TxHash:     e.TxHash,
		OrderUID:   e.OrderUID,
		Error:      e.Error,
		Nonce:      e.Nonce,
		AfterBlock: e.AfterBlock,
		Intent:     e.Intent,
		ReadOnly:   e.ReadOnly,
		Claim:      ClaimOf(e.Claim),
	}
	if e.Began.Before(e.Time) {
		l.Began = e.Began
	}
	if a := e.Authorization; a != nil {
		l.AuthorizationNonce, l.ValidBefore = a.Nonce, a.ValidBefore
	}
	if op := e.Operation; op != nil {
		l.EntryPoint = op.EntryPoint
		l.OperationNonce = op.Nonce.String()
	}
	if q := e.ExpectedOut; q != nil {
		l.ExpectedOut = quote{show.Asset(q.Asset), q.Amount.String()}
	}
	if e.Swept != nil {
		l.Swept = "action:" + e.Swept.Action
	}
	return l
}
