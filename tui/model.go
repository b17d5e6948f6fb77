package tui

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/tui/internal/canvas"
	"github.com/reckon/reckon/tui/internal/header"
	"github.com/reckon/reckon/tui/internal/job"
	"github.com/reckon/reckon/tui/internal/selection"
	"github.com/reckon/reckon/tui/internal/view"
)

// changes says when there is a new snapshot.
type changes interface {
	Changed() <-chan struct{}
}

type (
	// A changedMsg says that there is a new snapshot.
	changedMsg struct{}
	// A clockMsg keeps ages on screen current.
	clockMsg struct{}
)

// model is the root. It routes each message to the part that it is for.
type model struct {
	quitting  bool
	ctx       context.Context
	source    changes
	options   Options
	ui        *view.UI
	selection *selection.Model
	theme     *themeSwitch
	opener    opener
}

func newModel(ctx context.Context, s source, options Options) *model {
	ui := view.NewUI(ctx, canvas.Look{Depth: options.Depth, ASCII: options.ASCII})
	if options.now != nil {
		ui.Now = options.now
	}
	sel := selection.New(s, ui.Jobs, options.Names, ui.Now)
	if err := sel.SetFilter(options.Filter); err != nil {
		ui.Say(err.Error())
	}
	ui.Router.Register(newViews(ui, s, sel, options)...)
	ui.Router.Sync()
	return &model{
		ctx:       ctx,
		source:    s,
		options:   options,
		ui:        ui,
		selection: sel,
		theme:     newThemeSwitch(ui.Canvas, options),
		opener:    opener{ui: ui, selection: sel},
	}
}

func (m *model) Init() tea.Cmd {
	router, o := m.ui.Router, m.options
	if o.Open.TxHash != (common.Hash{}) {
		router.Send(view.Investigate{TxHash: o.Open.TxHash, ChainID: o.Open.ChainID})
	}
	if o.Proof != nil {
		router.Send(view.Verify{Proof: o.Proof})
	}
	if o.AtHub {
		router.Send(view.ShowHub{})
	}
	router.Sync()
	return tea.Batch(m.awaitChange, m.theme.askTerminal(), m.ui.Jobs.Flush(), awaitClock())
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
	ui := m.ui
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		ui.Window = view.Window{Width: msg.Width, Height: msg.Height}
	case changedMsg:
		m.selection.Refresh()
		ui.Jobs.Run(m.awaitChange)
	case clockMsg:
		ui.Router.Send(view.Tick{})
		ui.Jobs.Run(awaitClock())
	case job.Msg:
		ui.Jobs.Deliver(msg)
	case tea.KeyMsg:
		m.input(msg)
	}
	ui.Router.Sync()
	return m, ui.Jobs.Flush()
}

func (m *model) View() string {
	return drawScreen(m.ui, header.Title(m.selection.Snapshot, m.options.Notice, m.ui.Window.Inner()))
}
