package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/statement"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/walletreport"
	"github.com/reckon/reckon/reconcile/record"
)

// A Period is whose books to draw up, and from when. A ChainID of zero is the operator's usual one.
type Period struct {
	Wallets []common.Address
	ChainID uint64
	Since   time.Time
}

func (t Tools) statement() tool {
	return tool{
		name: "statement",
		description: "Account for a wallet's money over a period: its balances, what came and went, its fees, " +
			"and what puts it at risk. Amounts are in base units.",
		arguments: schema{
			"wallet":  text("The wallet's address. Default the server's agent."),
			"chainId": chainArgument,
			"since":   text("The start of the period, as 24h, 7d or 2026-12-01. Default 24h."),
		},
		answer: t.answerStatement,
	}
}

type statements struct {
	Version   int      `json:"version"`
	Wallets   []books  `json:"wallets"`
	Uncovered []string `json:"uncovered"`
}

// books are a statement without its movements. Each count is of the items that are not listed.
type books struct {
	ChainID    uint64            `json:"chainId"`
	Address    common.Address    `json:"address"`
	Blocks     chains.Span       `json:"blocks"`
	Balanced   bool              `json:"balanced"`
	Assets     []statement.Asset `json:"assets"`
	MoreAssets int               `json:"moreAssets,omitzero"`
	Risks      []risk            `json:"risks"`
	MoreRisks  int               `json:"moreRisks,omitzero"`
	Remarks    []string          `json:"remarks"`
}

// A risk has no remedy here: that is a command for the operator, and not for a model.
type risk struct {
	Kind         string `json:"kind"`
	Text         string `json:"text"`
	Acknowledged bool   `json:"acknowledged,omitzero"`
}

func (t Tools) answerStatement(ctx context.Context, arguments []byte) (any, error) {
	period, err := t.readPeriod(arguments)
	if err != nil {
		return nil, err
	}
	r, err := t.Statements(ctx, period)
	if err != nil {
		return nil, err
	}
	answer := statements{Version: report.Version, Uncovered: quoteFirst(r.Uncovered)}
	for _, w := range r.Wallets {
		answer.Wallets = append(answer.Wallets, booksOf(w))
	}
	return answer, nil
}

func (t Tools) readPeriod(arguments []byte) (p Period, err error) {
	// A line's reader knows the names of chains and wallets.
	e, err := record.ParseLine(arguments, t.Reading)
	if err != nil {
		return p, err
	}
	var given struct {
		Wallet string `json:"wallet"`
		Since  string `json:"since"`
	}
	if err := json.Unmarshal(arguments, &given); err != nil {
		return p, fmt.Errorf(`"wallet" and "since" are strings: %w`, err)
	}
	p = Period{Wallets: t.Policy.AgentsOf(e), ChainID: e.ChainID}
	if len(p.Wallets) == 0 || (given.Wallet != "" && e.Agent == common.Address{}) {
		return p, errors.New(`"wallet" must be an address: 0x and 40 hex digits`)
	}
	if p.Since, err = show.Since(cmp.Or(given.Since, "24h"), time.Now()); err != nil {
		return p, fmt.Errorf(`"since": %w`, err)
	}
	return p, nil
}

func booksOf(w walletreport.Wallet) books {
	b := books{
		ChainID:    w.ChainID,
		Address:    w.Address,
		Blocks:     w.Blocks,
		Balanced:   w.Balanced(),
		MoreAssets: unlisted(w.Assets),
		MoreRisks:  unlisted(w.Risks),
		Remarks:    quoteFirst(walletreport.Remarks(w.Statement)),
	}
	for _, asset := range listed(w.Assets) {
		asset.Symbol = quote(asset.Symbol)
		b.Assets = append(b.Assets, asset)
	}
	for _, r := range listed(w.Risks) {
		b.Risks = append(b.Risks, risk{Kind: string(r.Kind), Text: quote(r.Text), Acknowledged: r.Ack != nil})
	}
	return b
}
