package tui

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/engine"
	"github.com/reckon/reckon/internal/paint"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/field"
	"github.com/reckon/reckon/tui/internal/header"
	"github.com/reckon/reckon/tui/internal/inquiry"
	"github.com/reckon/reckon/tui/internal/list"
	"github.com/reckon/reckon/tui/internal/logview"
)

type mode int

const (
	browsing mode = iota
	reading       // the Attribution pane
	investigating
	inLog
	choosing  // the fields of a step
	verifying // the Disclosure pane
	inStatus
	inHelp
)

type (
	changedMsg struct{}
	// A clockMsg keeps ages on screen current.
	clockMsg struct{}
)

type model struct {
	source  source
	ctx     context.Context
	ask     tea.Cmd
	options Options
	painter paint.Painter
	keys    keyMap
	reply   backgroundReply
	// terminal takes the sequences that are no part of a frame.
	terminal io.Writer
	// beat is the least time between two checks of a proof.
	beat time.Duration

	snapshot *engine.Snapshot
	notices  []string
	field    field.Model
	list     list.Model

	inquiry                     inquiry.Model
	working                     sync.WaitGroup
	investigation, verification *job
	// cameFromField makes esc lead from an investigation back to its execution.
	cameFromField bool

	logs    logview.Model
	chooser *logview.Chooser
	proof   *shownProof

	// prompt is nil while nothing is being typed.
	prompt *prompt

	width, height int
	// mode is what is shown, and under is where esc leads from the status or the help.
	mode, under mode
	cursor      int
	// tailing keeps the cursor on the newest execution, until the first key.
	tailing bool
	scroll  int
	folded  bool
	// message replaces the footer until the next key.
	message string
}

func newModel(ctx context.Context, s source, options Options) *model {
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Folder = cmp.Or(options.Folder, ".")
	m := &model{ctx: ctx, source: s, options: options, keys: newKeyMap(), tailing: true, painter: paint.Painter{Depth: options.Depth, Attributes: true}}
	m.setTheme(options.StartLight)
	m.show(s.Snapshot())
	return m
}

func (m *model) setTheme(light bool) {
	if m.painter.Theme = m.options.Dark; light {
		m.painter.Theme = m.options.Light
	}
}

func (m *model) Init() tea.Cmd {
	var open tea.Cmd
	if m.options.Open.TxHash != (common.Hash{}) {
		open = m.investigate(m.options.Open.TxHash, m.options.Open.ChainID)
	}
	if m.options.Proof != nil {
		open = m.openProof(m.options.Proof, nil)
	}
	return tea.Batch(m.awaitChange, m.ask, open, awaitClock())
}

func awaitClock() tea.Cmd {
	return tea.Tick(15*time.Second, func(time.Time) tea.Msg { return clockMsg{} })
}

func (m *model) awaitChange() tea.Msg {
	select {
	case <-m.source.Changed():
		return changedMsg{}
	case <-m.ctx.Done():
		return nil
	}
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.field.Set(m.snapshot.Rows, m.inner())
	case changedMsg:
		m.show(m.source.Snapshot())
		cmd = m.awaitChange
	case jobMsg:
		cmd = msg.deliver()
	case clockMsg:
		m.notices, cmd = header.Notices(m.snapshot, m.options.Now()), awaitClock()
	case tea.KeyMsg:
		if msg.Paste {
			cmd = m.paste(string(msg.Runes))
		}
		for _, k := range split(msg) {
			if taken, light := m.reply.feed(k); light != nil && m.options.AskBackground {
				m.setTheme(*light)
			} else if !taken {
				cmd = tea.Batch(cmd, m.press(k))
			}
		}
	}
	m.reveal()
	return m, cmd
}

// split undoes bubbletea's joining of keys that arrive in one read. A paste is not keys at all.
func split(msg tea.KeyMsg) (keys []tea.KeyMsg) {
	switch {
	case msg.Paste:
		return nil
	case msg.Alt && msg.String() != "alt+]" && msg.String() != "alt+\\":
		// Nothing is bound with alt, so this is esc and a key in one read.
		msg.Alt = false
		return append([]tea.KeyMsg{{Type: tea.KeyEsc}}, split(msg)...)
	case msg.Type != tea.KeyRunes || msg.Alt:
		return []tea.KeyMsg{msg}
	}
	for _, r := range msg.Runes {
		keys = append(keys, tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
	}
	return keys
}

// show takes a new snapshot, and keeps the cursor on the same execution.
func (m *model) show(s *engine.Snapshot) {
	switch selected := m.selected(); {
	case m.tailing || selected == nil:
		m.cursor = len(s.Rows) - 1
	default:
		same := func(row engine.Row) bool {
			return row.Execution.ID == selected.Execution.ID && row.Key() == selected.Key()
		}
		if m.cursor >= len(s.Rows) || !same(s.Rows[m.cursor]) {
			if i := slices.IndexFunc(s.Rows, same); i >= 0 {
				m.cursor = i
			}
		}
	}
	m.snapshot, m.notices = s, header.Notices(s, m.options.Now())
	m.cursor = max(0, min(m.cursor, len(s.Rows)-1))
	m.field.Set(s.Rows, m.inner())
	m.list.Set(s.Rows)
	m.logs.Set(s.Flights)
	if len(s.Rows) == 0 && m.mode == reading {
		m.mode = browsing
	}
}

func (m *model) selected() *engine.Row {
	if m.snapshot == nil || len(m.snapshot.Rows) == 0 {
		return nil
	}
	return &m.snapshot.Rows[m.cursor]
}

func (m *model) reveal() {
	m.field.Reveal(m.cursor)
	m.list.Reveal(m.cursor, m.layout().list)
}

// press gives a key to the prompt, then to the global bindings, and then to the mode.
func (m *model) press(k tea.KeyMsg) tea.Cmd {
	m.message, m.tailing = "", m.tailing && m.selected() == nil
	switch keys := m.keys; {
	case m.prompt != nil:
		return m.pressInPrompt(k)
	case key.Matches(k, keys.enter):
		m.askWhatToOpen()
	case key.Matches(k, keys.fieldView):
		m.mode, m.under = browsing, browsing
	case key.Matches(k, keys.inquiryView):
		m.showInvestigations()
		m.cameFromField = false
	case key.Matches(k, keys.flightView):
		m.mode, m.under = inLog, browsing
	case key.Matches(k, keys.quit):
		return tea.Quit
	case key.Matches(k, keys.suspend):
		return tea.Suspend
	case key.Matches(k, keys.help):
		m.toggle(inHelp)
	case key.Matches(k, keys.status):
		m.toggle(inStatus)
	case m.mode == investigating:
		return m.pressInInquiry(k)
	case m.mode == inLog:
		return m.pressInLog(k)
	case m.mode == choosing:
		return m.pressInChooser(k)
	case m.mode == verifying:
		return m.pressInProof(k)
	case key.Matches(k, keys.back):
		m.mode, m.under, m.scroll = m.under, browsing, 0
	case m.mode == inHelp || m.mode == inStatus:
		m.scrollPage(k)
	case m.selected() != nil && key.Matches(k, keys.investigate, keys.nextList):
		return m.investigateSelected()
	case m.selected() != nil && key.Matches(k, keys.verify):
		return m.verifySelected()
	case m.selected() != nil:
		m.pressOnExecution(k)
	}
	return nil
}

func (m *model) toggle(page mode) {
	if m.scroll = 0; m.mode == page {
		m.mode, m.under = m.under, browsing
	} else {
		m.mode, m.under = page, m.view()
	}
}

// view is the mode, or the one under the status or the help.
func (m *model) view() mode {
	if m.mode == inStatus || m.mode == inHelp {
		return m.under
	}
	return m.mode
}

func (m *model) pressOnExecution(k tea.KeyMsg) {
	switch keys := m.keys; {
	case key.Matches(k, keys.next):
		m.seekDivergence(1)
	case key.Matches(k, keys.previous):
		m.seekDivergence(-1)
	case key.Matches(k, keys.right):
		m.moveTo(m.cursor + 1)
	case key.Matches(k, keys.left):
		m.moveTo(m.cursor - 1)
	case key.Matches(k, keys.open):
		m.mode = reading
	case key.Matches(k, keys.fold):
		m.folded = !m.folded
	case key.Matches(k, keys.recheck):
		m.source.Recheck(m.selected().Key())
		m.message = "asked the endpoint about this execution again"
	case key.Matches(k, keys.recheckAll):
		m.source.Recheck()
		m.message = "asked the endpoint again about all that is not final"
	case m.mode == reading:
		m.scrollPage(k)
	default:
		m.moveTo(m.travel(k, m.cursor, m.layout().list, len(m.snapshot.Rows)-1))
	}
}

// travel is where a movement key leads from a position.
func (m *model) travel(k tea.KeyMsg, from, page, last int) int {
	switch keys := m.keys; {
	case key.Matches(k, keys.down):
		from++
	case key.Matches(k, keys.up):
		from--
	case key.Matches(k, keys.pageDown):
		from += max(1, page-1)
	case key.Matches(k, keys.pageUp):
		from -= max(1, page-1)
	case key.Matches(k, keys.first):
		from = 0
	case key.Matches(k, keys.last):
		from = last
	}
	return max(0, min(from, last))
}

func (m *model) scrollPage(k tea.KeyMsg) {
	height := m.layout().page
	last := len(m.page()) - height
	m.scroll = m.travel(k, min(m.scroll, last), height, last)
}

func (m *model) moveTo(row int) {
	m.cursor, m.scroll = max(0, min(row, len(m.snapshot.Rows)-1)), 0
}

func (m *model) seekDivergence(step int) {
	rows := m.snapshot.Rows
	if m.snapshot.Summary.Divergent == 0 {
		m.message = "nothing diverges"
		return
	}
	for i := m.cursor + step; ; i += step {
		if i = (i + len(rows)) % len(rows); rows[i].Result.Verdict.State() == reconcile.Divergent {
			if i == m.cursor {
				m.message = "this is the only divergence"
			}
			m.moveTo(i)
			return
		}
	}
}
