package tradereport

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

// Losses is the result of reckon losses.
type Losses struct {
	*investigator.Losses
	Snapshot *engine.Snapshot
	Names    map[common.Address]string
}

// ExitCode is 0 whatever was lost, unless a trade may be missing from the sums and a later run could find it.
func (l Losses) ExitCode() int {
	if l.Summary.Failed > 0 || l.NoneFound() || l.Snapshot.Incomplete() {
		return report.ExitUnchecked
	}
	return report.ExitOK
}

// JSON writes one document.
func (l Losses) JSON(w io.Writer) error {
	return report.WriteValue(w, struct {
		Version int `json:"version"`
		losses.Sums
		LeftOut  investigator.LeftOut `json:"leftOut"`
		Sweeps   []sweep.Coverage     `json:"sweeps"`
		Rejected []engine.Rejection   `json:"rejected"`
		Problems []string             `json:"problems"`
		Calls    int64                `json:"rpcCalls"`
	}{report.Version, l.Sums, l.Left, l.Snapshot.Sweeps, l.Snapshot.Rejected, l.Snapshot.Problems, l.Snapshot.Calls()})
}

var csvColumns = []string{
	"txHash", "chainId", "block", "time", "id", "action", "status", "cause",
	"lossUsd", "lossShare", "pool", "attackers", "gasBurnt", "gasBurntUsd", "finding",
}

// CSV writes a row for each trade. What is not known is empty.
func (l Losses) CSV(w io.Writer) error {
	rows := [][]string{csvColumns}
	for _, e := range l.Trades {
		rows = append(rows, csvRow(e))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func csvRow(e losses.Entry) []string {
	text := func(s string) string { return safetext.Cell(safetext.Line(s)) }
	dollars := func(usd *float64) string {
		if usd == nil {
			return ""
		}
		return strconv.FormatFloat(*usd, 'f', 2, 64)
	}
	var at, loss, share, pool string
	if !e.Time.IsZero() {
		at = e.Time.UTC().Format(time.RFC3339)
	}
	if e.Loss != nil {
		loss = dollars(e.Loss.USD)
		share = strconv.FormatFloat(e.Loss.Share, 'f', 6, 64)
	}
	if e.Pool.ID != (common.Hash{}) {
		pool = show.Hex(e.Pool.ID)
	} else if e.Pool != (losses.Pool{}) {
		pool = show.Hex(e.Pool.Address)
	}
	var attackers []string
	for _, attack := range e.Attackers {
		attackers = append(attackers, show.Hex(attack.Address))
	}
	return []string{
		show.Hex(e.TxHash), fmt.Sprint(e.ChainID), fmt.Sprint(e.Block), at,
		text(e.ID), text(e.Action), string(e.Status), string(e.Cause),
		loss, share, pool, strings.Join(attackers, " "),
		text(e.GasBurnt), dollars(e.GasBurntUSD), text(cmp.Or(e.Error, e.Finding)),
	}
}

// Lines is the report for people. The sums come last, where a terminal leaves them in view.
func (l Losses) Lines(width int) (lines []paint.Line) {
	const maxGroups = 10
	section := func(title string, body []paint.Line) {
		if len(body) > 0 {
			lines = slices.Concat(lines, []paint.Line{paint.Strong.S(title)}, body, []paint.Line{nil})
		}
	}
	if shortfall := checkreport.ShortfallLines(l.Snapshot); len(shortfall) > 0 {
		lines = append(shortfall, nil)
	}
	var trades []paint.Line
	for _, e := range l.Trades {
		// investigate takes the whole hash, so it is shown however narrow the window.
		trades = append(trades, TradeLine(e, paint.Text, TradeTimes(l.Timeline), fullHash, max(width, 146)))
	}
	section("Trades, worst first", trades)
	name := func(a common.Address) string { return cmp.Or(l.Names[a], show.Hex(a)) }
	section("By rival", paint.Head(Rivals(l.ByRival, name), maxGroups))
	for _, b := range slices.Backward(Breakdowns(l.Sums)) {
		if len(b.Groups) > 0 {
			section(b.Title, b.Bars(width, maxGroups, name))
		}
	}
	chart, peak := LossChart(l.Timeline, width, 5)
	section("Over time, "+peak, chart)
	for _, note := range l.Notes() {
		lines = append(lines, paint.Muted.S(note))
	}
	lines = append(lines, LossTotal(l.Summary))
	for _, aside := range LossAsides(l.Summary) {
		lines = append(lines, paint.Text.S(aside))
	}
	return lines
}

// Notes say what was covered, what was left out, and how to get more of it into the total.
func (l Losses) Notes() (notes []string) {
	for _, c := range l.Snapshot.Sweeps {
		notes = append(notes, checkreport.Sweep(c)...)
	}
	add := func(n int, noun, text string) {
		if n > 0 {
			notes = append(notes, show.Count(n, noun)+" "+text)
		}
	}
	add(l.Left.NotTrades, "execution", "left out: no trade")
	add(l.Left.NotMined, "execution", "left out: no mined transaction")
	for _, hash := range l.Left.UnknownHashes[:min(len(l.Left.UnknownHashes), checkreport.MaxListed)] {
		notes = append(notes, "  not on the chain, if that is the right one: "+show.Hex(hash))
	}
	add(l.Left.NotTheAgents, "execution", "left out: nothing shows that the agent caused it")
	add(l.Left.Unchecked, "execution", "left out, unchecked: "+l.Snapshot.UncheckedCause)
	const priceSources = "from --eth-usd or dollar_tokens in the config"
	add(l.Summary.NotPriced, "trade", "not priced: that takes an asset with a known price, "+priceSources)
	add(l.Summary.NotReplayed, "trade", "not replayed: that takes an archive endpoint")
	if i := slices.IndexFunc(l.Trades, func(e losses.Entry) bool { return e.Error != "" }); i >= 0 {
		add(l.Summary.Failed, "trade", "failed, and will be tried again in the next run: "+l.Trades[i].Error)
	}
	return notes
}
