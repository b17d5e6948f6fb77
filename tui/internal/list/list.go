// Package list draws the executions as rows.
package list

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/tradereport"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/listing"
	"github.com/reckon/reckon/tui/internal/rows"
)

const (
	gap          = 2
	maxID        = 10
	verdictWidth = 16
	hashWidth    = 11
	viaWidth     = 15
	chainWidth   = 12
	minTitle     = 18
	// minShared is the narrowest title that holds both the agent's words and the effect.
	minShared = 26
	// roomyEffect has room for a payment in words, or for a cause and its loss.
	roomyEffect = 36
	walletWidth = 8
	maxSaid     = 32
	// minWords is the least that is worth showing of an effect beside a cause.
	minWords = 10
)

// Model is the list's scroll position.
type Model struct {
	rows   *rows.View
	offset int
}

// Set gives the list its rows.
func (m *Model) Set(v *rows.View) { m.rows = v }

// Reveal scrolls to a position.
func (m *Model) Reveal(position, height int) {
	m.offset = listing.Reveal(m.offset, position, height, len(m.rows.Listed))
}

func (m *Model) timeLayout() string {
	switch {
	case m.rows.SeveralDays:
		return "01-02 15:04"
	case m.rows.HasTimes:
		return "15:04"
	}
	return ""
}

// A column's width is 0 where the window has no room for it. The title has the agent's words, in a width
// of said, and then the effect.
type columns struct{ id, time, title, said, wallet, chain, via, hash int }

func (m *Model) columns(width int) columns {
	c := columns{title: width - listing.MarkerWidth - verdictWidth - gap}
	// offer gives a column its width, if the title is left with as much as keep.
	offer := func(column *int, width, keep int) {
		if width > 0 && c.title-width-gap >= keep {
			*column = width
			c.title -= width + gap
		}
	}
	if m.rows.LongestID > 0 {
		offer(&c.id, max(2, min(m.rows.LongestID, maxID)), minTitle)
	}
	offer(&c.time, len(m.timeLayout()), minTitle)
	if m.rows.SeveralChains {
		offer(&c.chain, chainWidth, minTitle)
	}
	if m.rows.SeveralWallets {
		offer(&c.wallet, walletWidth, minTitle)
	}
	said := min(m.rows.LongestAction, maxSaid)
	offer(&c.hash, hashWidth, said+roomyEffect)
	offer(&c.via, viaWidth, said+roomyEffect)
	// The effect gets the greater part, where both cannot be whole.
	if c.title >= minShared {
		c.said = min(said, max(c.title*2/5, c.title-gap-roomyEffect))
	}
	return c
}

// cells is the text of each column in one row.
type cells struct{ marker, id, time, verdict, risk, title, wallet, chain, via, hash paint.Line }

func (c columns) line(row cells) paint.Line {
	line := row.marker.Fit(listing.MarkerWidth)
	add := func(text paint.Line, width int) {
		if width > 0 {
			line = append(line, text.Fit(width)...)
			line = append(line, paint.Gap(gap)...)
		}
	}
	add(row.id, c.id)
	add(row.time, c.time)
	line = paint.Join(line, row.verdict.Fit(verdictWidth), row.risk.Fit(gap))
	add(row.title, c.title)
	add(row.wallet, c.wallet)
	add(row.chain, c.chain)
	add(row.via, c.via)
	add(row.hash, c.hash)
	return line[:len(line)-1] // without the last gap
}

// ColumnNames is the line above the rows.
func (m *Model) ColumnNames(width int) paint.Line {
	name := paint.Muted.S
	c := m.columns(width)
	title := name("action")
	if c.said > 0 {
		title = paint.Join(title.Fit(c.said), paint.Gap(gap), name("on chain"))
	}
	return c.line(cells{
		id:      name("id"),
		time:    name("UTC"),
		verdict: name("verdict"),
		title:   title,
		wallet:  name("wallet"),
		chain:   name("chain"),
		via:     name("via"),
		hash:    name("hash"),
	})
}

// Draw is a page of rows.
func (m *Model) Draw(width, height, cursor int, marked func(*engine.Row) bool) []paint.Line {
	c := m.columns(width)
	var lines []paint.Line
	for i := m.offset; i < min(len(m.rows.Listed), m.offset+height); i++ {
		row := m.rows.Row(i)
		main, minor := listing.Styles(i == cursor)
		lines = append(lines, c.line(cells{
			marker:  marker(i == cursor, marked(row)),
			id:      minor.S(id(row)),
			time:    minor.S(m.time(row)),
			verdict: badge(row),
			title:   c.titleOf(row, main, minor),
			risk:    riskMark(row),
			wallet:  minor.S(walletName(row)),
			chain:   minor.S(chainName(row)),
			via:     minor.S(via(row.Result.Attribution)),
			hash:    minor.S(hash(row)),
		}))
	}
	return lines
}

func marker(selected, marked bool) paint.Line {
	switch {
	case !marked:
		return listing.Marker(selected)
	case selected:
		return paint.Strong.S(">*")
	}
	return paint.Strong.S(" *")
}

func id(row *engine.Row) string {
	if row.Execution.Swept != nil {
		return "–"
	}
	return row.Execution.ID
}

func (m *Model) time(row *engine.Row) string {
	if row.Time().IsZero() {
		return ""
	}
	return row.Time().UTC().Format(m.timeLayout())
}

func hash(row *engine.Row) string {
	if row.Hash() == (common.Hash{}) {
		return "no hash"
	}
	return show.Short(row.Hash())
}

// titleOf has the agent's words beside what the chain shows. Either takes the whole width if it is alone.
func (c columns) titleOf(row *engine.Row, main, minor paint.Style) paint.Line {
	action := row.Words()
	switch {
	case action == "" || row.Execution.Swept != nil:
		return withTrade(main.S(cmp.Or(row.Result.Did(), checkreport.Title(row))), row, main, minor, c.title)
	case c.said == 0 || row.Waiting:
		return withTrade(main.S(action), row, main, minor, c.title)
	}
	effect := withTrade(minor.S(cmp.Or(row.Result.Actual, row.Result.Chain)), row, main, minor, c.title-c.said-gap)
	return paint.Join(main.S(action).Fit(c.said), paint.Gap(gap), effect)
}

// withTrade makes a line give way to what an investigation found.
func withTrade(line paint.Line, row *engine.Row, main, minor paint.Style, width int) paint.Line {
	if row.Trade == nil {
		return line
	}
	found := minor.S(string(row.Trade.Cause))
	if loss := tradereport.Loss(row.Trade); loss != "" {
		found = paint.Join(found, main.S(" "+loss))
	}
	found = found.Clip(width)
	if room := width - found.Width() - 1; room >= minWords {
		return paint.Join(line.Fit(room), paint.Gap(1), found)
	}
	return found
}

func badge(row *engine.Row) paint.Line {
	if row.Waiting || row.Checking {
		return paint.Muted.S("· checking")
	}
	return checkreport.Badge(row)
}

func riskMark(row *engine.Row) paint.Line {
	if row.MayPayTwice() || slices.ContainsFunc(row.Risks, func(r engine.Risk) bool { return r.Ack == nil }) {
		return paint.Strong.S("!")
	}
	return nil
}

// walletName is the start of an address that has no name.
func walletName(row *engine.Row) string {
	if row.Wallet == (common.Address{}) {
		return ""
	}
	return cmp.Or(show.NameOf(row.Wallet), show.Hex(row.Wallet)[:walletWidth])
}

func chainName(row *engine.Row) string {
	if row.ChainID == 0 {
		return ""
	}
	return chains.Known(row.ChainID).Name
}

func via(a *reconcile.Attribution) string {
	switch {
	case a == nil:
		return ""
	case a.Strength == reconcile.Indicated:
		return "not proven"
	}
	return a.Via
}
