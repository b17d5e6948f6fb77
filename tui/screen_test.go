package tui

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/palette"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
	"github.com/reckon/reckon/tui/internal/canvas"
	"github.com/reckon/reckon/tui/internal/view"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

type scene struct {
	snapshot *engine.Snapshot
	keys     []string
}

func scenes(t testing.TB) map[string]scene {
	s := demoSnapshot(t)
	outage := variant(t, func(_ *engine.Row, _ *reconcile.Execution, r *reconcile.Result) {
		*r = *reconcile.NoVerdict("no endpoint answered: node.test: connection refused", "no answer")
	})
	outage.Endpoints = []endpoints.Status{{Name: "node.test", Error: "connection refused"}}
	outage.Overpaid = nil
	outage.Sweeps = nil
	rejection := record.Rejection{Source: "agent.jsonl", Line: 12, Reason: `"status" is missing`}
	outage.Rejected = []engine.Rejection{{Rejection: rejection}}
	return map[string]scene{
		"field":          {s, []string{"gn"}},
		"folded":         {s, []string{"z"}},
		"attribution":    {s, []string{"gn", "enter"}},
		"paid-twice":     {s, []string{"gnnnnn", "enter", "pgdown"}},
		"help":           {s, []string{"?"}},
		"status":         {s, []string{"s"}},
		"investigation":  {s, []string{"kkkkkkkki", "wait"}},
		"evidence":       {s, []string{"kkkkkkkki", "wait", "enter"}},
		"no-key":         {s, []string{"kkkkkkkki", "wait", "A"}},
		"losses":         {demoInvestigated, []string{"2", "wait", "j"}},
		"attackers":      {demoInvestigated, []string{"2", "wait", "tab", "tab", "G", ":0x12"}},
		"causes":         {demoInvestigated, []string{"/cause:sandwich,earlier", "enter"}},
		"wallet":         {demoWallet, nil},
		"wallets":        {s, []string{"4", "wait"}},
		"risk":           {s, []string{"4", "wait", "!!"}},
		"statement":      {s, []string{":shop", "enter", "wait"}},
		"counterparties": {s, []string{":shop", "enter", "wait", "tab"}},
		"taken":          {s, []string{"!", "wait", "enter"}},
		"no-losses":      {&engine.Snapshot{}, []string{"2", "wait"}},
		"note":           {s, []string{"gna", "told the agent"}},
		"acknowledged":   {s, []string{"gna", "told the agent", "enter", "wait", "hl"}},
		"filter":         {s, []string{"/open to:the", "enter", "o", "wait", "g", "space", "space"}},
		"no-match":       {s, []string{"/via:safe phantom", "enter"}},
		"awaited":        {&engine.Snapshot{Sources: s.Sources, Awaited: s.Sources}, nil},
		"flight":         {s, []string{"3nn"}},
		"anchors":        {s, []string{"3", "tab", "tab"}},
		"no-flight":      {&engine.Snapshot{}, []string{"3"}},
		"chooser":        {s, []string{"3nn", "enter", "k", "space"}},
		"disclosure":     {s, []string{"gnnv", "wait"}},
		"outage":         {outage, nil},
		"start":          {&engine.Snapshot{}, nil},
		"empty":          {&engine.Snapshot{Sources: s.Sources, Endpoints: s.Endpoints}, nil},
	}
}

// The flight log's salts are random. So are its hashes, and once it is anchored the chain's hashes and fees.
var (
	shortHash     = regexp.MustCompile(`0x[0-9a-f]{4}…[0-9a-f]{4}`)
	afterAnAnchor = regexp.MustCompile(`(of block )0x[0-9a-f…]+|(sender paid )[0-9.]+`)
)

func TestGoldenScreens(t *testing.T) {
	for name, sc := range scenes(t) {
		wantGolden(t, name, func(width, height int) *model { return open(sc.snapshot, width, height, sc.keys...) })
	}
}

func wantGolden(t *testing.T, name string, open func(width, height int) *model) {
	for _, size := range [][2]int{{80, 24}, {160, 48}} {
		got := open(size[0], size[1]).text() + "\n"
		got = afterAnAnchor.ReplaceAllString(got, "$1$2·")
		if name == "disclosure" || name == "anchors" {
			got = shortHash.ReplaceAllString(got, "0x····…····")
		}
		path := filepath.Join("testdata", fmt.Sprintf("%s-%dx%d.txt", name, size[0], size[1]))
		if *update {
			testkit.Must(t, os.WriteFile(path, []byte(got), 0o644))
		}
		want, err := os.ReadFile(path)
		testkit.Must(t, err)
		if got != string(want) {
			t.Errorf("%s differs (go test ./tui -update rewrites it); got:\n%s", path, got)
		}
	}
}

func hostileSnapshot(t *testing.T) *engine.Snapshot {
	text := "\x1b]52;c;eA==\a\x1b]8;;x\x1b\\\u009b2J\r\n\u202e漢字👩‍👩‍👧👍🏽❤️कि" + strings.Repeat("長", 1<<18)
	s := variant(t, func(row *engine.Row, e *reconcile.Execution, r *reconcile.Result) {
		e.ID, e.Action, e.Error, e.Intent, e.Source = text, text, text, text, text
		r.Reason, r.Chain, r.Claimed, r.Actual, r.Revert = text, text, text, text, text
		r.Evidence = []reconcile.Fact{{Kind: "revert", Text: text}}
		r.Related = []reconcile.Relation{{Text: text}}
		r.Path = []reconcile.Hop{{Role: "agent", Name: text}}
		if r.Verdict == reconcile.Pending {
			row.Ack = &triage.Ack{Note: triage.Note{Note: text, By: text}}
		}
		if row.Execution.ExpectedOut != nil {
			row.Trade = &losses.Trade{Cause: forensics.Sandwich, Finding: text}
		}
		history := []store.Change{{Verdict: reconcile.Phantom, Cause: "reorg"}}
		row.Checked = engine.Checked{Stale: text, History: history}
	})
	s.Sources = []string{text}
	s.Problems = []string{text}
	s.Rejected = []engine.Rejection{{Rejection: record.Rejection{Reason: text}}}
	s.Endpoints = []endpoints.Status{{Name: "node.test", Error: text}}
	s.Notes = []string{text}
	return s
}

var sgr = regexp.MustCompile(`\x1b\[([0-9;]*)m`)

func TestEverySizeFits(t *testing.T) {
	all := scenes(t)
	for _, keys := range []string{"", "\r", "s", "na", "nY", "2 wait", "k"} {
		all["hostile "+keys] = scene{hostileSnapshot(t), strings.Fields(strings.ReplaceAll(keys, "\r", "enter"))}
	}
	for name, sc := range all {
		wantFit(t, name, open(sc.snapshot, 80, 24, sc.keys...))
	}
}

func wantFit(t *testing.T, name string, m *model) {
	every := func(from, to, step int) (list []int) {
		for n := from; n <= to; n += step {
			list = append(list, n)
		}
		return list
	}
	widths := slices.Concat(every(0, 6, 1), every(38, 44, 1), every(50, 130, 10), every(138, 142, 1), []int{300})
	heights := slices.Concat(every(0, 36, 1), []int{48, 90})
	for i, width := range widths {
		for j, height := range heights {
			if strings.HasPrefix(name, "hostile") && (i+j)%7 != 0 {
				continue // its texts are slow to wrap
			}
			m.Update(tea.WindowSizeMsg{Width: width, Height: height})
			lines := strings.Split(sgr.ReplaceAllString(m.View(), ""), "\n")
			usable := width >= view.MinWidth && height >= view.MinHeight
			if len(lines) > max(height, 1) || (usable && len(lines) != height) {
				t.Fatalf("%s at %dx%d has %d lines", name, width, height, len(lines))
			}
			for _, line := range lines {
				tooWide := max(ansi.StringWidth(line), ansi.StringWidthWc(line)) > width
				if tooWide || strings.ContainsAny(line, "\x1b\a\r\u009b\u202e") {
					t.Fatalf("%s at %dx%d: %q", name, width, height, line)
				}
			}
			if name == "field" && usable && !strings.Contains(strings.Join(lines, "\n"), "\n > ") {
				t.Fatalf("at %dx%d the cursor is off screen:\n%s", width, height, strings.Join(lines, "\n"))
			}
		}
	}
}

// meanings is all that may be written in a state's colour.
func meanings(state reconcile.State) *regexp.Regexp {
	shapes := map[reconcile.State]string{reconcile.Agrees: "●", reconcile.Divergent: "▲|△", reconcile.Undetermined: "○"}
	words := []string{shapes[state], string(state)}
	for _, v := range reconcile.Verdicts() {
		if v.State() == state {
			words = append(words, string(v))
		}
	}
	return regexp.MustCompile(`^(` + strings.Join(words, "|") + `|[▁-█·─━╌╍ ]|[0-9.,%])*$`)
}

func TestColourMeansStateAndNothingElse(t *testing.T) {
	states := map[palette.Role]reconcile.State{
		palette.Teal:   reconcile.Agrees,
		palette.Indigo: reconcile.Undetermined,
		palette.Amber:  reconcile.Divergent,
	}
	for _, theme := range []palette.Theme{palette.Dark(), palette.Light()} {
		for _, depth := range []palette.Depth{palette.True, palette.Indexed, palette.Basic, palette.None} {
			// Every style that may appear, with what it may say.
			anything := regexp.MustCompile("")
			allowed, fill := map[string]*regexp.Regexp{"": anything}, "7"
			for role, state := range states {
				allowed[theme.SGR(role, depth, false)] = meanings(state)
			}
			for _, role := range []palette.Role{palette.Text, palette.Muted, palette.Rule} {
				if rgb := theme.RGB(role, max(depth, palette.Indexed)); rgb != (rgb&0xff)*0x010101 {
					t.Errorf("%s is %s, which has a hue", role, rgb)
				}
				allowed[theme.SGR(role, depth, false)] = anything
			}
			if depth != palette.None {
				fill = theme.SGR(palette.Ink, depth, false) + ";" + theme.SGR(palette.Amber, depth, true)
			}
			allowed[fill] = meanings(reconcile.Divergent)

			for name, sc := range scenes(t) {
				m := open(sc.snapshot, 160, 48, sc.keys...)
				m.ui.Canvas.SetLook(canvas.Look{Theme: theme, Depth: depth})
				view, filled := m.View(), false
				texts := sgr.Split(view, -1)[1:]
				for i, match := range sgr.FindAllStringSubmatch(view, -1) {
					style := strings.TrimPrefix(strings.TrimPrefix(match[1], "0;")+";", "1;")
					style = strings.TrimSuffix(style, ";")
					if says := allowed[style]; says == nil || !says.MatchString(texts[i]) {
						t.Errorf("%s, %s, %s: %q is drawn as %q", name, theme.Name(), depth, texts[i], match[1])
					}
					filled = filled || style == fill
				}
				want := sc.snapshot.Summary.Divergent > 0
				if slices.Contains([]string{"field", "attribution", "outage"}, name) && filled != want {
					t.Errorf("%s, %s, %s: filled is %t", name, theme.Name(), depth, filled)
				}
			}
		}
	}
}

func TestEveryWidthHasTheEffectBesideTheAgentsWords(t *testing.T) {
	row := regexp.MustCompile(`e2 .*pay invo.* sent 243`)
	for width := 80; width <= 200; width += 5 {
		if text := open(demoSnapshot(t), width, 48, "g").text(); !row.MatchString(text) {
			t.Fatalf("at %d columns:\n%s", width, text)
		}
	}
}
