package tui

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/demo"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/flight/stepcheck"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/statement"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/palette"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/fieldview"
	"github.com/reckon/reckon/tui/internal/helpview"
	"github.com/reckon/reckon/tui/internal/hubview"
	"github.com/reckon/reckon/tui/internal/job"
	"github.com/reckon/reckon/tui/internal/logview"
	"github.com/reckon/reckon/tui/internal/lossview"
	"github.com/reckon/reckon/tui/internal/proofview"
	"github.com/reckon/reckon/tui/internal/tradeview"
	"github.com/reckon/reckon/tui/internal/view"
	"github.com/reckon/reckon/tui/internal/walletview"
)

var (
	demoOnce sync.Once
	// demoInvestigated is demoSeen once every trade has been investigated.
	// demoWallet is the agent's last hour with no record.
	demoSeen, demoInvestigated, demoWallet *engine.Snapshot
	demoInvestigator                       *investigator.Investigator
	demoNames                              map[common.Address]string
	// demoReports has the investigation of each trade, and of one culprit.
	demoReports    = map[common.Hash]*forensics.Report{}
	demoStatements = map[common.Address]*statement.Statement{}
	// demoProofs has the verification of each divergent step's claim.
	demoProofs = map[uint64]*flight.Report{}

	now = time.Date(2026, 12, 1, 10, 0, 0, 0, time.UTC)
	// stopDemo ends the demo's chain, which the analyst's tools need.
	stopDemo = func() error { return nil }
	// dir holds the demo's files for as long as any test runs.
	dir string
)

func TestMain(m *testing.M) {
	var err error
	dir, err = os.MkdirTemp("", "reckon-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
	_ = stopDemo() // the process is ending
}

// demoSnapshot is the real demo, checked by the real engine, at a fixed time.
func demoSnapshot(t testing.TB) *engine.Snapshot {
	demoOnce.Do(func() {
		record, log := filepath.Join(dir, "agent.jsonl"), filepath.Join(dir, "flight")
		d, err := demo.Start(record, log, now)
		testkit.Must(t, err)
		stopDemo = d.Close
		client, err := rpc.New(d.URL(), rpc.Options{Name: "node.test"})
		testkit.Must(t, err)
		s, err := store.Open(dir)
		testkit.Must(t, err)
		defer s.Close()
		o := engine.Options{
			Records:  []string{record, log},
			Pool:     &endpoints.Pool{Clients: []*rpc.Client{client}},
			Store:    s,
			Sweep:    true,
			Risks:    true,
			Tokens:   d.Forensics().DollarTokens,
			EtherUSD: d.Forensics().EtherUSD,
			Policy:   reconcile.Policy{Grace: reconcile.DefaultGrace, Names: d.Names()},
			Now:      func() time.Time { return now },
		}
		show.SetNames(d.Names())
		e, inv, err := investigator.WithEngine(o, d.Forensics())
		testkit.Must(t, err)
		defer e.Close()
		demoSeen, err = e.Check(context.Background())
		testkit.Must(t, err)
		for _, w := range demoSeen.Standings {
			demoStatements[w.Address], err = e.Statement(context.Background(), sweep.Key{Agent: w.Address}, time.Time{})
			testkit.Must(t, err)
		}
		demoInvestigator = inv
		inv.InvestigateAll(context.Background(), inv.Losses(demoSeen.Pointers(), checkreport.Title).Todo, func() {})
		demoInvestigated = new(*e.Publish())
		for _, trade := range inv.Losses(demoInvestigated.Pointers(), checkreport.Title).Trades {
			demoReports[trade.TxHash], err = inv.Investigation(trade.Key)
			testkit.Must(t, err)
			if trade.ID == "e73" {
				front := demoReports[trade.TxHash].Culprits[0].TxHash
				demoReports[front], err = inv.Investigate(context.Background(), investigator.Inquiry{TxHash: front})
				testkit.Must(t, err)
			}
		}
		checker := &stepcheck.Checker{Pool: o.Pool, Policy: o.Policy, EAS: d.EAS()}
		o.Records, o.Policy.Agents = nil, []common.Address{d.Agent()}
		o.Since = now.Add(-time.Hour)
		alone, _, err := investigator.WithEngine(o, d.Forensics())
		testkit.Must(t, err)
		demoWallet, err = alone.Check(context.Background())
		testkit.Must(t, err)
		demoNames = d.Names()
		f := demoSeen.Flights[0]
		for _, seq := range f.Divergent {
			disclosure, err := f.Disclose(seq, flight.Claim)
			testkit.Must(t, err)
			demoProofs[seq] = checker.Verify(context.Background(), disclosure, nil)
		}
		demoSeen.Sources = []string{string(os.PathSeparator) + "agent.jsonl"}
		demoInvestigated.Sources = demoSeen.Sources
	})
	return demoSeen
}

// variant is the demo's snapshot, with each row rewritten.
func variant(t testing.TB, change func(row *engine.Row, e *reconcile.Execution, r *reconcile.Result)) *engine.Snapshot {
	s := *demoSnapshot(t)
	s.Rows = slices.Clone(s.Rows)
	for i := range s.Rows {
		row := &s.Rows[i]
		row.Execution, row.Result = new(*row.Execution), row.Result.Clone()
		row.Result.Explanation = new(*row.Result.Explanation)
		change(row, row.Execution, row.Result)
	}
	return recount(&s)
}

func recount(s *engine.Snapshot) *engine.Snapshot {
	s.Tally = engine.Count(s.Rows)
	return s
}

// A fakeSource changes only when the test says so.
type fakeSource struct {
	snapshot  *engine.Snapshot
	rechecked [][]engine.Key
	// refusal, if set, is why nothing can be saved.
	refusal      error
	stuck        bool
	verifier     flight.Verifier
	investigated atomic.Bool
}

func (s *fakeSource) Snapshot() *engine.Snapshot {
	if s.investigated.Load() {
		return demoInvestigated
	}
	return s.snapshot
}

func (s *fakeSource) Changed() <-chan struct{}   { return nil }
func (s *fakeSource) Recheck(keys ...engine.Key) { s.rechecked = append(s.rechecked, keys) }

func (s *fakeSource) Reopen(subjects []triage.Subject) error { return s.setAck(subjects, nil) }

func (s *fakeSource) Acknowledge(subjects []triage.Subject, note string) error {
	return s.setAck(subjects, &triage.Ack{Note: triage.Note{Note: note, By: "operator", At: now}})
}

func (s *fakeSource) setAck(subjects []triage.Subject, ack *triage.Ack) error {
	if s.refusal != nil {
		return s.refusal
	}
	next := *s.snapshot
	next.Rows, next.Rejected = slices.Clone(next.Rows), slices.Clone(next.Rejected)
	for i := range next.Rows {
		if slices.Contains(subjects, next.Rows[i].Subject()) {
			next.Rows[i].Ack = ack
		}
	}
	for i, r := range next.Rejected {
		if slices.Contains(subjects, r.Subject()) {
			next.Rejected[i].Ack = ack
		}
	}
	s.snapshot = recount(&next)
	return nil
}

func (s *fakeSource) Investigation(key losses.Key) (*forensics.Report, error) {
	return demoReports[key.TxHash], nil
}

// Losses has the rows without a trade wait, if they have a quote.
func (s *fakeSource) Losses(rows []*engine.Row, title func(*engine.Row) string) *investigator.Losses {
	waiting := slices.DeleteFunc(slices.Clone(rows), func(row *engine.Row) bool {
		return row.Trade != nil || row.Execution.ExpectedOut == nil
	})
	if len(waiting) > 0 {
		return &investigator.Losses{Todo: waiting}
	}
	return demoInvestigator.Losses(rows, title)
}

// InvestigateAll brings the demo's investigations, unless it is stuck.
func (s *fakeSource) InvestigateAll(ctx context.Context, _ []*engine.Row, _ func()) {
	if s.stuck {
		<-ctx.Done()
	} else {
		s.investigated.Store(true)
	}
}

func (s *fakeSource) Statement(_ context.Context, key sweep.Key, _ time.Time) (*statement.Statement, error) {
	if demoStatements[key.Agent] == nil {
		return nil, errors.New("node.test: it does not answer")
	}
	return demoStatements[key.Agent], nil
}

func (s *fakeSource) RetryTrades() {}

func (s *fakeSource) Verifier() flight.Verifier { return s.verifier }

// Investigate replays the demo's own reports, and never finishes any other.
func (s *fakeSource) Investigate(ctx context.Context, q investigator.Inquiry) (*forensics.Report, error) {
	if !reflect.ValueOf(q.Look).IsZero() {
		return demoInvestigator.Investigate(ctx, q)
	}
	r := demoReports[q.TxHash]
	if r == nil {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	for _, e := range r.Trail {
		q.OnStep(e)
	}
	return r, nil
}

func (s *fakeSource) OpenLab(ctx context.Context, q investigator.Inquiry, r *forensics.Report) (*forensics.Lab, error) {
	return demoInvestigator.OpenLab(ctx, q, r)
}

// Verify replays the chain's part for the demo's divergent steps, and is otherwise offline.
func (s *fakeSource) Verify(_ context.Context, p flight.Proof, onCheck func(flight.Check)) *flight.Report {
	r := flight.Verify(p)
	if d, ok := p.(*flight.Disclosure); ok && r.Valid && demoProofs[d.Step.Seq] != nil {
		r = demoProofs[d.Step.Seq]
	}
	for _, c := range r.Checks {
		onCheck(c)
	}
	return r
}

// viewOf is the registered view of a type.
func viewOf[V view.View](m *model) (found V) {
	for _, v := range m.ui.Router.Views() {
		if v, ok := v.(V); ok {
			return v
		}
	}
	return found
}

func (m *model) trade() *tradeview.View { return viewOf[*tradeview.View](m) }
func (m *model) losses() *lossview.View { return viewOf[*lossview.View](m) }
func (m *model) logs() *logview.View    { return viewOf[*logview.View](m) }
func (m *model) hub() *hubview.View     { return viewOf[*hubview.View](m) }
func (m *model) proof() *proofview.View { return viewOf[*proofview.View](m) }
func (m *model) help() *helpview.View   { return viewOf[*helpview.View](m) }

func (m *model) current() view.View    { return m.ui.Router.Current() }
func (m *model) atList() bool          { return m.current() == viewOf[*fieldview.List](m) }
func (m *model) atAttribution() bool   { return m.current() == viewOf[*fieldview.Attribution](m) }
func (m *model) selected() *engine.Row { return m.selection.Selected() }
func (m *model) fake() *fakeSource     { return m.source.(*fakeSource) }

// await feeds a job's messages to the model until it ends, and those of any job that takes its place.
func (m *model) await(j **job.Job) {
	for (*j).Running() {
		m.Update((*j).Await())
	}
}

// finish lets the jobs end, but for the investigation of all trades, and takes in the latest snapshot.
func (m *model) finish() {
	m.await(&m.trade().Investigating)
	m.await(&m.trade().Asking)
	m.await(&m.hub().Fetching)
	m.await(&m.proof().Verifying)
	m.await(&m.ui.Writes.Last)
	m.await(&m.losses().Summing)
	m.await(&m.hub().Auditing)
	m.Update(changedMsg{})
	m.await(&m.selection.Sorting)
	m.await(&m.losses().Summing)
	m.await(&viewOf[*walletview.List](m).Drawing)
}

func open(s *engine.Snapshot, width, height int, keys ...string) *model {
	m := openOn(&fakeSource{snapshot: s}, Options{}, width, height)
	m.typed(keys...)
	return m
}

// openOn adds the demo's settings to some options.
func openOn(s source, o Options, width, height int) *model {
	o.Dark = palette.Dark()
	o.Light = palette.Light()
	o.Depth = palette.Indexed
	o.AskBackground = true
	o.Notice = demo.Notice
	o.Names = demoNames
	o.now = func() time.Time { return now }
	m := newModel(context.Background(), s, o)
	m.Update(tea.WindowSizeMsg{Width: width, Height: height})
	return m
}

var namedKeys = map[string]tea.KeyMsg{
	"enter":  {Type: tea.KeyEnter},
	"esc":    {Type: tea.KeyEsc},
	"pgdown": {Type: tea.KeyPgDown},
	"ctrl+c": {Type: tea.KeyCtrlC},
	"bel":    {Type: tea.KeyCtrlG},
	"tab":    {Type: tea.KeyTab},
	"space":  {Type: tea.KeySpace, Runes: []rune(" ")},
}

// typed sends each string as one read would deliver it. "wait" lets the jobs end.
func (m *model) typed(keys ...string) (cmd tea.Cmd) {
	for _, k := range keys {
		if k == "wait" {
			m.finish()
			continue
		}
		msg, named := namedKeys[k]
		if !named {
			text, alt := strings.CutPrefix(k, "\x1b")
			msg = tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text), Alt: alt}
		}
		_, cmd = m.Update(msg)
	}
	return cmd
}

func (m *model) publish(s *engine.Snapshot) {
	m.fake().snapshot = s
	m.finish()
}

func (m *model) text() string { return ansi.Strip(m.View()) }
