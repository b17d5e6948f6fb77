package mcpserver

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/problems"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/reconcile/record"
)

func (t Tools) investigate() tool {
	return tool{
		name: "investigate",
		description: "Explain why a mined trade earned what it did, or reverted, by re-executing it " +
			"with and without its neighbours. It makes many calls to the endpoint.",
		arguments: schema{
			"txHash":      text("The transaction's hash."),
			"chainId":     chainArgument,
			"agent":       text("The wallet whose trade it is, in a bundle of several wallets'."),
			"expectedOut": quoteArgument,
		},
		required: []string{"txHash"},
		answer:   t.answerInvestigate,
	}
}

type investigated struct {
	Version        int             `json:"version"`
	TxHash         common.Hash     `json:"txHash"`
	Cause          forensics.Cause `json:"cause"`
	Significant    bool            `json:"significant"`
	ReplayVerified bool            `json:"replayVerified"`
	Loss           *forensics.Gap  `json:"loss"`
	Findings       []string        `json:"findings"`
}

func (t Tools) answerInvestigate(ctx context.Context, arguments []byte) (any, error) {
	e, err := record.ParseLine(arguments, t.Reading)
	if err != nil {
		return nil, err
	}
	if !e.HasHash() {
		return nil, errors.New(`"txHash" is missing`)
	}
	q := investigator.Inquiry{TxHash: e.TxHash, ChainID: e.ChainID, Wallet: e.Agent}
	if out := e.ExpectedOut; out != nil {
		q.Quote, q.QuoteAsset = out.Amount, &out.Asset
	}
	inv := &investigator.Investigator{
		Pool:     t.Pool,
		Trust:    t.Policy.Trust,
		Settings: t.Forensics,
		Problems: &problems.List{},
	}
	r, err := inv.Investigate(ctx, q)
	if err != nil {
		return nil, err
	}
	answer := investigated{
		Version:        report.Version,
		TxHash:         r.TxHash,
		Cause:          r.Cause,
		Significant:    r.Significant,
		ReplayVerified: r.ReplayVerified,
		Loss:           r.Loss,
	}
	for _, finding := range listed(r.Findings) {
		answer.Findings = append(answer.Findings, quote(finding.Text()))
	}
	return answer, nil
}
