package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

var (
	chainArgument = number("The chain's id or name. Needed only if the server has several.")
	quoteArgument = schema{
		"type":        "object",
		"description": "The quote: what the trade was to return.",
		"properties":  schema{"asset": text("A token's address, or native."), "amount": text("In base units.")},
	}
)

// lineArguments are a record line's fields, and some more.
func lineArguments(more schema) schema {
	arguments := schema{
		"txHash":      text("The hash of the transaction, the user operation or the Safe transaction."),
		"orderUid":    text("The id of an order at CoW, UniswapX, 1inch or 0x."),
		"agent":       text("The address of the wallet that acted: the smart account, if there is one."),
		"chainId":     chainArgument,
		"nonce":       number("The account's, a user operation's, or an x402 authorization's 32 bytes in hex."),
		"entryPoint":  text("With a user operation's nonce, the address of its EntryPoint."),
		"validBefore": number("The authorization's validBefore, in Unix seconds."),
		"time":        text("When it was sent, as 2026-12-01T09:30:00Z."),
		"afterBlock":  number("The newest block before it was sent."),
		"claim": schema{
			"type":        "object",
			"description": "What it was to do. An authorization needs one, for its token.",
			"required":    []string{"kind"},
			"properties": schema{
				"kind":    schema{"type": "string", "enum": reconcile.ClaimKinds()},
				"token":   text("The token's address."),
				"to":      text("The recipient, or the contract that is called."),
				"from":    text("The payer, in a claim to have been paid."),
				"spender": text("Who is approved."),
				"amount":  text("Of the token, in base units."),
				"value":   text("Of the native coin, in wei."),
				"data":    text("The calldata."),
			},
		},
	}
	maps.Copy(arguments, more)
	return arguments
}

// maxWait keeps a call within what clients wait for one.
const maxWait = 10 * time.Minute

func (t Tools) landed() tool {
	return tool{
		name: "landed",
		description: "Ask whether a transaction, user operation, x402 payment or order took effect. " +
			"Call it before any retry: a timeout is not a failure. " +
			"Retry only if canRetry is true, and otherwise follow the advice.",
		arguments: lineArguments(schema{
			"finality": schema{
				"type":        "string",
				"enum":        []reconcile.Finality{reconcile.Latest, reconcile.Safe, reconcile.Finalized},
				"description": "How settled the evidence for no must be. Default safe.",
			},
			"wait": text("How long to keep asking for a yes or a no, as 30s."),
		}),
		answer: t.answerLanded,
	}
}

func (t Tools) answerLanded(ctx context.Context, arguments []byte) (any, error) {
	e, err := record.ParseLine(arguments, t.Reading)
	if err != nil {
		return nil, err
	}
	var options struct {
		Finality reconcile.Finality `json:"finality"`
		Wait     string             `json:"wait"`
	}
	if err := json.Unmarshal(arguments, &options); err != nil {
		return nil, fmt.Errorf(`"finality" and "wait" are strings, such as "safe" and "30s": %w`, err)
	}
	q := gather.Inquiry{Attempts: []*reconcile.Execution{e}, Policy: t.Policy, Finality: options.Finality}
	if options.Wait != "" {
		if q.Wait, err = time.ParseDuration(options.Wait); err != nil || q.Wait > maxWait {
			return nil, fmt.Errorf(`"wait" is %.20q: give a time such as 30s, up to 10m`, options.Wait)
		}
	}
	d, err := gather.Landed(ctx, t.Pool, q)
	d.Reason = quote(d.Reason)
	return checkreport.LandedOf(d), err
}

func (t Tools) check() tool {
	status := schema{
		"type":        "string",
		"enum":        []reconcile.Status{reconcile.StatusSuccess, reconcile.StatusFailure, reconcile.StatusPending},
		"description": "What was reported of it. Default success.",
	}
	return tool{
		name:        "check",
		description: "Check what was reported of one action against the chain, and say what it really did.",
		arguments:   lineArguments(schema{"status": status, "expectedOut": quoteArgument}),
		answer:      t.answerCheck,
	}
}

type checked struct {
	Version int               `json:"version"`
	Verdict reconcile.Verdict `json:"verdict"`
	Landed  reconcile.Landing `json:"landed"`
	Reason  string            `json:"reason"`
	Advice  string            `json:"advice,omitzero"`
	Actual  string            `json:"actual,omitzero"`
	Effects []string          `json:"effects"`
	// MoreEffects counts those that are not listed.
	MoreEffects int                `json:"moreEffects,omitzero"`
	TxHash      common.Hash        `json:"txHash,omitzero"`
	Block       uint64             `json:"block,omitzero"`
	Finality    reconcile.Finality `json:"finality,omitzero"`
}

func (t Tools) answerCheck(ctx context.Context, arguments []byte) (any, error) {
	e, err := record.ParseLine(arguments, t.Reading)
	if err != nil {
		return nil, err
	}
	e.Status = cmp.Or(e.Status, reconcile.StatusSuccess)
	found, err := gather.Check(ctx, t.Pool, e, t.Policy)
	if err != nil {
		return nil, err
	}
	r := found.Result
	answer := checked{
		Version:     report.Version,
		Verdict:     r.Verdict,
		Landed:      r.Landing,
		Reason:      quote(r.Reason),
		Advice:      checkreport.Advice(&engine.Row{Case: reconcile.Case{Execution: e, Result: r}}),
		Actual:      quote(r.Did()),
		MoreEffects: unlisted(r.Effects),
		TxHash:      cmp.Or(r.Landed, e.TxHash),
		Block:       r.Block,
		Finality:    r.Finality,
	}
	for _, effect := range listed(r.Effects) {
		answer.Effects = append(answer.Effects, quote(effect.Text))
	}
	return answer, nil
}
