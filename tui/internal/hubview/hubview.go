// Package hubview is a hub in the Flight tab: its front page, and over that an agent's.
package hubview

import (
	"context"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/hub/audit"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/tui/internal/clipboard"
	"github.com/reckon/reckon/tui/internal/footer"
	"github.com/reckon/reckon/tui/internal/job"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/selection"
	"github.com/reckon/reckon/tui/internal/view"
)

// Source checks what a hub says against the chain.
type Source interface {
	Verifier() flight.Verifier
}

// View is the two pages. Nothing is shown on either until it has been audited.
type View struct {
	view.Passive
	// Name is the hub's.
	Name               string
	Auditing, Fetching *job.Job

	ui        *view.UI
	source    Source
	selection *selection.Model
	client    *hub.Client
	// done and total are the audit's progress.
	done, total int

	front    page
	overview *audit.Overview
	// visited is nil while the front page is showing.
	visited *agentPage
}

// An agentPage is one agent's page. audit is nil until the first has ended.
type agentPage struct {
	page
	address common.Address
	audit   *audit.Agent
}

// New returns the view. With a nil client it is never shown.
func New(ui *view.UI, source Source, sel *selection.Model, client *hub.Client) *View {
	v := &View{ui: ui, source: source, selection: sel, client: client}
	if client != nil {
		v.Name = client.Name()
	}
	return v
}

// Tab implements [view.View].
func (v *View) Tab() view.Tab { return view.FlightTab }

// Handle implements [view.View].
func (v *View) Handle(r view.Request) {
	if _, ok := r.(view.ShowHub); ok {
		v.show()
	}
}

func (v *View) show() {
	v.ui.Router.Show(v)
	if v.page().blank() && !v.Auditing.Running() {
		v.audit()
	}
}

func (v *View) page() *page {
	if v.visited != nil {
		return &v.visited.page
	}
	return &v.front
}

// visit shows an agent's page, or with nil the front page.
func (v *View) visit(agent *agentPage) {
	v.Auditing.Stop()
	v.visited = agent
	v.show()
}

func (v *View) auditor() audit.Auditor {
	return audit.Auditor{Client: v.client, Verifier: v.source.Verifier()}
}

// audit checks the page that is showing. If that fails, the page keeps what it had.
func (v *View) audit() {
	v.Auditing.Stop()
	v.done, v.total = 0, 0
	auditor, visited := v.auditor(), v.visited
	v.Auditing = v.ui.Jobs.Start(func(ctx context.Context, post job.Post) {
		progress := func(done, total int) {
			post(func() { v.done, v.total = done, total })
		}
		if visited == nil {
			overview, err := auditor.Overview(ctx, progress)
			post(func() { v.setOverview(overview, err) })
			return
		}
		agent, err := auditor.Agent(ctx, visited.address, progress)
		post(func() { visited.setAudit(agent, err) })
	})
}

func (v *View) setOverview(overview *audit.Overview, err error) {
	if err != nil {
		v.front.problem = err.Error()
		return
	}
	v.overview = overview
	v.front.set(flightreport.HubOverview(overview))
}

func (p *agentPage) setAudit(agent *audit.Agent, err error) {
	if err != nil {
		p.problem = err.Error()
		return
	}
	if p.audit == nil && len(agent.Proofs) == 0 {
		p.nextList()
	}
	p.audit = agent
	p.set(flightreport.HubAgent(agent))
}

// A target is what the cursor is on, if that can be opened. At most one field is set.
type target struct {
	agent    *common.Address
	proof    *audit.Proof
	evidence *flight.Evidence
}

func (v *View) selected() target {
	p := v.page()
	row, ok := p.selected()
	switch {
	case !ok:
	case v.visited == nil && p.list == agentsList:
		return target{agent: &v.overview.Agents[row].Address}
	case v.visited != nil && p.list == proofsList:
		return target{proof: &v.visited.audit.Proofs[row]}
	case v.visited != nil && p.list == findingsList:
		return target{evidence: p.content.Findings[row].Evidence}
	}
	return target{}
}

// Press implements [view.View].
func (v *View) Press(k tea.KeyMsg) {
	km := v.ui.Keys
	switch {
	case key.Matches(k, km.Copy, km.CopyLink):
		v.ui.Clipboard.CopyTransaction(k, transactionOf(v.selected().proof))
	case key.Matches(k, km.Back) && v.visited != nil:
		v.visit(nil)
	case key.Matches(k, km.Back):
		v.ui.Router.Send(view.ShowField{})
	case key.Matches(k, km.NextPane):
		v.page().nextList()
	case key.Matches(k, km.Next, km.Previous):
		if !v.page().seekDivergence(km.Direction(k)) {
			v.ui.Say("nothing here needs attention")
		}
	case key.Matches(k, km.Recheck, km.RecheckAll):
		v.audit()
	case key.Matches(k, km.Filter):
		v.askForAgent()
	case key.Matches(k, km.Open, km.Verify):
		v.openSelected()
	default:
		v.page().move(v.ui.MoveInList(k))
	}
}

func transactionOf(proof *audit.Proof) clipboard.Transaction {
	if proof == nil {
		return clipboard.Transaction{}
	}
	return clipboard.Transaction{Hash: proof.TxHash, ChainID: proof.ChainID}
}

func (v *View) askForAgent() {
	prompt := footer.NewPrompt("agent ", "an address, its start or its name; esc cancels")
	prompt.OnChange = func(text string) { v.seekAgent(text) }
	prompt.OnSubmit = func(text string) {
		text = strings.TrimSpace(text)
		switch {
		case common.IsHexAddress(text):
			v.ui.Footer.Prompt = nil
			v.visit(&agentPage{address: common.HexToAddress(text)})
		case v.seekAgent(text):
			v.ui.Footer.Prompt = nil
			v.openSelected()
		default:
			v.ui.Say("the hub lists no agent whose address starts so")
		}
	}
	v.ui.Footer.Prompt = prompt
	v.visit(nil)
}

// seekAgent goes to the first agent whose address starts so, or who has that name, and reports whether there is one.
func (v *View) seekAgent(start string) bool {
	if v.overview == nil {
		return false
	}
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(start)), "0x")
	for i, agent := range v.overview.Agents {
		isNamed := digits != "" && strings.EqualFold(show.NameOf(agent.Address), digits)
		if isNamed || strings.HasPrefix(show.Hex(agent.Address), "0x"+digits) {
			v.front.moveTo(position{agentsList, i})
			return true
		}
	}
	return false
}

func (v *View) openSelected() {
	switch t := v.selected(); {
	case t.agent != nil:
		v.visit(&agentPage{address: *t.agent})
	case t.evidence != nil:
		v.ui.Router.Send(view.Verify{Proof: t.evidence})
	case t.proof != nil:
		v.fetch(t.proof)
	}
}

// fetch opens a published proof, unless the operator has left the page by the time that it arrives.
func (v *View) fetch(proof *audit.Proof) {
	v.Fetching.Stop()
	v.ui.Say("fetching the proof…")
	auditor, visited := v.auditor(), v.visited
	v.Fetching = v.ui.Jobs.Start(func(ctx context.Context, post job.Post) {
		disclosure, err := auditor.Fetch(ctx, visited.address, proof.BatchID, proof.Seq)
		post(func() {
			if err != nil {
				v.ui.Say(err.Error())
			} else if v.ui.Router.Current() == v && v.visited == visited {
				v.ui.Router.Send(view.Verify{Proof: disclosure})
			}
		})
	})
}

// Draw implements [view.View].
func (v *View) Draw() view.Page {
	var aside paint.Line
	switch {
	case v.Auditing.Running() && v.total > 0:
		aside = paint.Muted.F("checking %s of %s…", show.Number(v.done), show.Number(v.total))
	case v.Auditing.Running():
		aside = paint.Muted.S("asking…")
	case v.visited != nil:
		aside = paint.Muted.S("agent " + show.Name(v.visited.address))
	}
	width := v.ui.Window.Inner()
	title := paint.Join(paint.Text.S("Flight hub"), paint.Muted.S("  "+v.Name))
	return v.ui.Page(paint.Divider(title, aside, width), v.page().draw(width, v.ui.Window.PageHeight()))
}

// Footer implements [view.View].
func (v *View) Footer() []key.Binding {
	km := v.ui.Keys
	var hints []key.Binding
	if v.visited != nil {
		hints = append(hints, keys.As(km.Back, "back"))
	}
	switch t := v.selected(); {
	case t.agent != nil:
		hints = append(hints, keys.As(km.Open, "check the agent"))
	case t.proof != nil, t.evidence != nil:
		hints = append(hints, keys.As(km.Open, "verify"))
	}
	hints = append(hints,
		keys.As(km.NextPane, "next list"),
		keys.As(km.Next, "next divergence"),
		keys.As(km.Filter, "find an agent"),
		km.Recheck,
	)
	if len(v.selection.Snapshot.Flights) > 0 {
		hints = append(hints, keys.As(v.Tab().Binding(), "the log"))
	}
	return append(hints, km.Quit, km.Help)
}
