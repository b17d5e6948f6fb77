package inquiry

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/tradereport"
)

func plain(lines ...paint.Line) item { return item{lines: lines} }

func heading(title string, aside paint.Line) item {
	return plain(nil, paint.Join(paint.Strong.S(title), paint.Gap(2), aside))
}

func (m *Model) items(width int) []item {
	width -= 2 // the cursor's margin
	switch p := m.top(); {
	case p.run != nil:
		return runItems(p.run, width)
	case p.evidence != nil:
		return evidenceItems(p.report, p.evidence, width)
	case p.talking:
		return p.talk.items(width)
	case p.report != nil:
		return reportItems(p.report, width)
	}
	return nil
}

func runItems(r *run, width int) []item {
	items := []item{plain(paint.Muted.Wrap(show.Hex(r.hash), width)...), plain(nil)}
	for _, e := range r.steps {
		items = append(items, plain(tradereport.Step(e, paint.Text, width)...))
	}
	if r.failure != "" {
		return append(items, plain(paint.Strong.S("It could not be investigated.")), plain(paint.Text.Wrap(paint.Sentence(r.failure), width)...))
	}
	if len(r.steps) == 0 {
		return append(items, plain(paint.Muted.S("looking it up…")))
	}
	return append(items, plain(paint.Muted.S("…")))
}

func reportItems(r *forensics.Report, width int) []item {
	items := []item{plain(paint.Spread(tradereport.Headline(r), paint.Muted.S(tradereport.Place(r)), width))}
	for _, f := range tradereport.Findings(r) {
		items = append(items, item{lines: tradereport.Cited(paint.Text, f, width), evidence: f.Cites()})
	}
	items = append(items, heading("Trader", paint.Muted.S(tradereport.Trader(r))), plain(tradereport.Flows(r, width)...),
		heading("Block", tradereport.BlockStrip(r, width-7)))
	for _, c := range r.Culprits {
		items = append(items, item{lines: []paint.Line{tradereport.Culprit(c, func(h common.Hash) string { return show.Short(h) })}, culprit: c.TxHash})
	}
	items = append(items, heading("Decision", nil))
	for _, h := range tradereport.Tried(r) {
		items = append(items, item{lines: tradereport.Decision(h, width), evidence: h.Finding.Cites()})
	}
	if pools := tradereport.Pools(r); len(pools) > 0 {
		items = append(items, heading("Pools", nil), plain(pools...))
	}
	items = append(items, heading("Trail", paint.Muted.S(show.Hex(r.TxHash))))
	for _, e := range r.Trail {
		items = append(items, item{lines: tradereport.Step(e, paint.Text, width), evidence: []string{e.ID}})
	}
	return items
}

func evidenceItems(r *forensics.Report, ids []string, width int) (items []item) {
	for _, e := range r.Trail {
		if slices.Contains(ids, e.ID) {
			items = append(items, plain(slices.Concat(tradereport.Step(e, paint.Strong, width), tree(e.Inputs, width), tree(e.Result, width), []paint.Line{nil})...))
		}
	}
	return items
}

// tree lays values out as their JSON has them, a field a line.
func tree(values map[string]any, width int) []paint.Line {
	var decoded any
	text, err := safetext.Marshal(values)
	if err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	if err != nil {
		return paint.Muted.Wrap(err.Error(), width)
	}
	return paint.Hang(paint.Gap(4), branch(decoded, width-4))
}

func branch(value any, width int) (lines []paint.Line) {
	const nameWidth = 16
	switch v := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			label := paint.Muted.S(name + "  ")
			if label.Width() > width/2 {
				lines = slices.Concat(lines, []paint.Line{label}, paint.Hang(paint.Gap(2), branch(v[name], width-2)))
				continue
			}
			label = label.Fit(max(label.Width(), min(nameWidth, width/5)))
			lines = append(lines, paint.Hang(label, branch(v[name], width-label.Width()))...)
		}
	case []any:
		for _, item := range v {
			lines = append(lines, branch(item, width)...)
		}
	case float64:
		lines = paint.Text.Wrap(strconv.FormatFloat(v, 'f', -1, 64), width)
	case nil:
	default:
		lines = paint.Text.Wrap(fmt.Sprint(v), width)
	}
	if _, isTop := value.(map[string]any); len(lines) == 0 && !isTop {
		return []paint.Line{paint.Muted.S("none")}
	}
	return lines
}
