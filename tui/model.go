package tui

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/filter"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/tui/internal/field"
	"github.com/reckon/reckon/tui/internal/header"
	"github.com/reckon/reckon/tui/internal/hubview"
	"github.com/reckon/reckon/tui/internal/inquiry"
	"github.com/reckon/reckon/tui/internal/list"
	"github.com/reckon/reckon/tui/internal/logview"
	"github.com/reckon/reckon/tui/internal/lossview"
	"github.com/reckon/reckon/tui/internal/rows"
)

type mode int

const (
	browsing mode = iota
	reading       // the Attribution pane
	investigating
	inLog
	inHub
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
	options Options
	painter paint.Painter
	keys    keyMap
	// askTerminal, unless nil, asks for the background, and reply takes the answer.
	askTerminal tea.Cmd
	reply       backgroundReply
	// terminal takes the sequences that are no part of a frame.
	terminal io.Writer
	// beat is the least time between two checks of a proof.
	beat       time.Duration
	canSuspend bool

	snapshot *engine.Snapshot
	rows     *rows.View
	notices  []string
	field    field.Model
	list     list.Model

	// The list is in an order, and has what the terms keep.
	order              rows.Order
	terms              string
	keep               filter.Filter
	detailOf, detailed *engine.Row

	marks     map[engine.Key]triage.Subject
	lastAcked []triage.Subject

	working                                                                 sync.WaitGroup
	arranging, turn, investigation, verification, summing, survey, auditing *job
	// lastTurn is closed once all the work given to inTurn is done.
	lastTurn chan struct{}

	inquiry inquiry.Model
	// asking is the last question, and asked the talk that it is part of.
	asking *job
	asked  *inquiry.Talk
	// cameFromField makes esc lead from an investigation back to its execution.
	cameFromField bool
	losses        lossview.Model
	// summed is the list that the losses were last summed over.
	summed *rows.View

	logs    logview.Model
	hub     hubview.Model
	chooser *logview.Chooser
	proof   *shownProof

	// prompt is nil while nothing is being typed.
	prompt *prompt

	width, height int
	// mode is what is shown, and under is where esc leads from the status or the help.
	mode, under mode
	// cursor is a place in the list.
	cursor int
	anchor *anchor
	// tailing keeps the cursor on the newest execution, until the first key.
	tailing bool
	scroll  int
	folded  bool
	// message replaces the footer until the next key.
	message string
}

func newModel(ctx context.Context, s source, options Options) *model {
	if options.now == nil {
		options.now = time.Now
	}
	options.folder = cmp.Or(options.folder, ".")
	m := &model{
		ctx: ctx, source: s, options: options, keys: newKeyMap(), tailing: true, painter: paint.Painter{Depth: options.Depth, Attributes: true, ASCII: options.ASCII},
		marks: map[engine.Key]triage.Subject{},
	}
	m.losses.Names = options.Names
	if m.setTheme(options.StartLight); options.Hub != nil {
		m.hub.Name = options.Hub.Name()
	}
	first := s.Snapshot()
	m.show(first, rows.Arrange(first.Rows, m.order).Filter(nil))
	if err := m.setFilter(options.Filter); err != nil {
		m.message = err.Error()
	}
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
	if m.options.AtHub {
		open = m.showHub()
	}
	return tea.Batch(m.awaitChange, m.askTerminal, open, awaitClock())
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
		m.field.Set(m.rows, m.inner())
	case changedMsg:
		cmd = tea.Batch(m.arrange(), m.awaitChange)
	case jobMsg:
		cmd = msg.deliver()
	case clockMsg:
		m.notices, cmd = header.Notices(m.snapshot, m.options.now()), awaitClock()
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
	m.dropClosedTalk()
	if sum := m.sumLosses(); sum != nil {
		cmd = tea.Batch(cmd, sum)
	}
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

func (m *model) reveal() {
	column := 0
	if m.selected() != nil {
		column = m.rows.Column(m.cursor)
	}
	m.field.Reveal(column)
	m.list.Reveal(m.cursor, m.layout().list)
}

// detail is the selected row with all its evidence, which a long record's rows do not hold.
func (m *model) detail() *engine.Row {
	if row := m.selected(); row != m.detailOf {
		m.detailOf, m.detailed = row, m.source.Detail(row)
	}
	return m.detailed
}
