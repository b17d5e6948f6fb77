package walletreport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/risk"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// This file words what has cost a wallet money, or may.

// SignerHint says what the open risks' commands lack, or returns "" if none sends anything.
func SignerHint(risks ...engine.Risk) string {
	if !slices.ContainsFunc(risks, func(r engine.Risk) bool { return r.Ack == nil && r.Sends() }) {
		return ""
	}
	return "reckon never sends a command: add --rpc-url and a signer, such as --ledger."
}

// Risk is a risk's sentence and its command, or what was noted on it.
// The command is never broken, so that it can be copied.
func Risk(r engine.Risk, whose string) []paint.Line {
	mark := "! "
	action := paint.Text.S("    → " + r.Remedy)
	if r.Ack != nil {
		mark = "✓ "
		action = paint.Muted.F("    acknowledged by %s at %s: %s", r.Ack.By, show.Time(r.Ack.At), r.Ack.Note.Note)
	}
	aside := strings.TrimRight("  "+r.ID+"  "+whose, " ")
	title := paint.Join(paint.Strong.S(mark+string(r.Kind)), paint.Muted.S(aside))
	lines := []paint.Line{title, paint.Text.S("    " + r.Text), action}
	if r.TxHash == (common.Hash{}) {
		return lines
	}
	origin := "    " + show.Hex(r.TxHash)
	if !r.Since.IsZero() {
		origin += ", " + show.Time(r.Since)
	}
	return append(lines, paint.Muted.S(origin))
}

// Waiting tells of each transaction in a mempool that is no risk only because its age is not known.
func Waiting(s *engine.Snapshot) (texts []string) {
	const text = "%s has nonce %d in the mempool, and the endpoint does not say since when: " +
		"if it is there in 5 minutes, it is stuck"
	for _, w := range s.Standings {
		isStuck := slices.ContainsFunc(w.Risks, func(r risk.Risk) bool { return r.Kind == risk.Stuck })
		if w.Waiting.Unnamed && !isStuck {
			texts = append(texts, fmt.Sprintf(text, show.Name(w.Address), w.Waiting.Nonce))
		}
	}
	return texts
}

// Overpayment describes one recipient's total.
func Overpayment(o reconcile.Overpayment) string {
	retries := "1 retry"
	if o.Retries > 1 {
		retries = show.Number(o.Retries) + " retries"
	}
	recipient := strings.TrimSpace(o.Name + " " + show.Hex(o.Recipient))
	return fmt.Sprintf("%s was overpaid %s, by %s of what had already landed", recipient, o.Text, retries)
}
