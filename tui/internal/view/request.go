package view

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/reconcile/engine"
)

// A Request is how a view leads to another without importing it. See [Router.Send].
type Request any

type (
	// ShowField asks for the list of executions.
	ShowField struct{}
	// ShowAttribution asks for the selected execution's Attribution pane.
	ShowAttribution struct{}
	// ShowLosses asks for the losses.
	ShowLosses struct{}
	// ShowWallet asks for a wallet's statement. A chain of zero is the usual one.
	ShowWallet struct {
		ChainID uint64
		Address common.Address
	}
	// ShowHub asks for the hub.
	ShowHub struct{}

	// Investigate asks for a new investigation of a transaction.
	Investigate struct {
		TxHash  common.Hash
		ChainID uint64
	}
	// ShowReport asks for a finished investigation.
	ShowReport struct{ Report *forensics.Report }

	// Verify asks for a proof to be checked in the Disclosure pane.
	Verify struct {
		Proof flight.Proof
		// Log is the one that the proof was made from, or nil if it is someone else's.
		Log *flight.Log
	}
	// VerifyExecution is Verify for the claim of the step that recorded an execution.
	VerifyExecution struct{ Row *engine.Row }

	// Tick says that time has passed, so that ages on screen stay current.
	Tick struct{}
)
