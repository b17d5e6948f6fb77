package verifier

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/show"
)

// A Form is what the visitor may choose before the chain is asked, and what was wrong with their last choices.
type Form struct {
	Endpoints []Endpoint `json:"endpoints"`
	// Anchored and Claims say whether an EAS contract and a wallet have any bearing.
	Anchored bool `json:"anchored"`
	Claims   bool `json:"claims"`
	// WellKnownEAS is "" on a chain that has none.
	WellKnownEAS  string `json:"wellKnownEAS"`
	EASProblem    Text   `json:"easProblem"`
	WalletProblem Text   `json:"walletProblem"`
}

// An Endpoint is the field for one chain.
type Endpoint struct {
	// ChainID is zero if the proof names no chain.
	ChainID uint64 `json:"chainId,string"`
	Label   string `json:"label"`
	// Public is offered to the visitor, and asked only if they keep it.
	Public  string `json:"public"`
	Problem Text   `json:"problem"`
}

// formFor takes an offline verification, and returns nil if the chain can add nothing to it.
func formFor(v flightreport.Verification) *Form {
	d, ok := v.Proof.(*flight.Disclosure)
	if !ok || !v.Valid || !v.Has(flight.Skipped) {
		return nil
	}
	f := &Form{Anchored: d.Anchor != nil, Claims: v.Claim == nil}
	add := func(chainID uint64, purpose string) {
		info := chains.Known(chainID)
		label := "Endpoint for " + info.Name + ", " + purpose
		f.Endpoints = append(f.Endpoints, Endpoint{ChainID: chainID, Label: label, Public: info.PublicRPC})
	}
	if f.Anchored {
		if address := chains.Known(d.Anchor.ChainID).EAS; address != (common.Address{}) {
			f.WellKnownEAS = show.Hex(address)
		}
	}
	switch stepChain := d.Step.ChainID; {
	case !f.Anchored && stepChain == 0:
		f.Endpoints = []Endpoint{{Label: "Endpoint for the transaction's chain, which the step does not name"}}
	case !f.Anchored:
		add(stepChain, "to read the transaction")
	case f.Claims && (stepChain == 0 || stepChain == d.Anchor.ChainID):
		add(d.Anchor.ChainID, "to read the anchor and the transaction")
	default:
		add(d.Anchor.ChainID, "to read the anchor")
		if f.Claims {
			add(stepChain, "to read the transaction")
		}
	}
	return f
}

func (f *Form) hasProblem() bool {
	badEndpoint := slices.ContainsFunc(f.Endpoints, func(e Endpoint) bool { return e.Problem != nil })
	return badEndpoint || f.EASProblem != nil || f.WalletProblem != nil
}
