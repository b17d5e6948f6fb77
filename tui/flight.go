package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/tui/internal/logview"
)

// A shownProof is what the Disclosure pane is about.
type shownProof struct {
	flightreport.Verification
	// log is the one that it was made from, or nil if it is someone else's.
	log *flight.Log
	// from is where esc leads.
	from mode
}

func (m *model) pressInLog(k tea.KeyMsg) tea.Cmd {
	seq, onStep := m.logs.Step()
	switch keys := m.keys; {
	case key.Matches(k, keys.back):
		m.mode = browsing
	case key.Matches(k, keys.nextPane):
		m.logs.NextTab()
	case key.Matches(k, keys.right, keys.left):
		m.logs.NextLog(m.direction(k))
	case key.Matches(k, keys.next, keys.previous):
		if !m.logs.SeekDivergence(m.direction(k)) {
			m.message = "the chain contradicts no step"
		}
	case key.Matches(k, keys.recheck, keys.recheckAll):
		return m.recheck("auditing the log again")
	case onStep && key.Matches(k, keys.open, keys.write):
		if m.choose(seq) {
			m.mode = choosing
		}
	case onStep && key.Matches(k, keys.verify):
		if m.choose(seq) {
			return m.verifyChosen()
		}
	case key.Matches(k, keys.open, keys.verify):
		if evidence := m.logs.Follow(); evidence != nil {
			return m.openProof(evidence, nil)
		}
	default:
		m.logs.Move(m.travelInList(k))
	}
	return nil
}

func (m *model) choose(seq uint64) bool {
	step, err := m.logs.Log().Step(seq)
	if err != nil {
		m.message = err.Error()
		return false
	}
	m.chooser = logview.Choose(step)
	return true
}

func (m *model) pressInChooser(k tea.KeyMsg) tea.Cmd {
	switch keys := m.keys; {
	case key.Matches(k, keys.back):
		m.mode = inLog
	case key.Matches(k, keys.mark):
		m.chooser.Toggle()
	case key.Matches(k, keys.verify, keys.open):
		return m.verifyChosen()
	case key.Matches(k, keys.write, keys.copy):
		if d := m.disclose(); d != nil {
			return m.handOut(k, d, m.logs.Log().Log)
		}
	default:
		m.chooser.Move(func(from, last int) int { return m.travel(k, from, last+1, last) })
	}
	return nil
}

func (m *model) disclose() *flight.Disclosure {
	d, err := m.logs.Log().Disclose(m.chooser.Step.Seq, m.chooser.Chosen...)
	if errors.Is(err, flight.ErrUnsealed) {
		m.message = err.Error() + ": wait for the recorder to seal it, or run reckon flight flush"
	} else if err != nil {
		m.message = err.Error()
	}
	return d
}

func (m *model) verifyChosen() tea.Cmd {
	d := m.disclose()
	if d == nil {
		return nil
	}
	cmd := m.openProof(d, nil)
	m.proof.log = m.logs.Log().Log
	return cmd
}

// verifySelected opens the claim of the step that recorded the selected execution.
func (m *model) verifySelected() tea.Cmd {
	for i, f := range m.snapshot.Flights {
		if seq, ok := f.StepOf(m.selected()); ok {
			if m.logs.Select(i, seq); !m.choose(seq) {
				return nil
			}
			return m.verifyChosen()
		}
	}
	if m.message = "no step of the flight log records this execution"; len(m.snapshot.Flights) == 0 {
		m.message = "no flight log is open: name its folder beside the record, or paste a disclosure"
	}
	return nil
}

func (m *model) openProof(p flight.Proof, err error) tea.Cmd {
	if err != nil {
		m.message = "not a disclosure: " + err.Error()
		return nil
	}
	shown := &shownProof{Verification: flightreport.Verification{Proof: p, Report: &flight.Report{}, Running: true}, from: m.view()}
	if shown.from == verifying {
		shown.from = m.proof.from
	}
	m.verification.stop()
	m.proof, m.prompt, m.message, m.mode, m.under, m.scroll = shown, nil, "", verifying, browsing, 0
	m.verification = m.start(func(ctx context.Context, show func(func())) {
		r := m.source.Verify(ctx, p, func(c flight.Check) {
			// Most checks take no time at all, and the eye needs a little.
			wait.For(ctx, m.beat)
			show(func() { shown.Checks = append(shown.Checks, c) })
		})
		show(func() { shown.Report, shown.Running = r, false })
	})
	return m.verification.await
}

func (m *model) pressInProof(k tea.KeyMsg) tea.Cmd {
	switch keys, shown := m.keys, m.proof; {
	case key.Matches(k, keys.nextPane) && shown.from <= investigating && m.selected() != nil:
		m.verification.stop()
		m.mode, m.scroll = reading, 0
	case key.Matches(k, keys.back):
		m.verification.stop()
		if m.mode, m.scroll = shown.from, 0; m.mode == reading && m.selected() == nil {
			m.mode = browsing
		}
	case key.Matches(k, keys.recheck, keys.verify):
		cmd := m.openProof(shown.Proof, nil)
		m.proof.log = shown.log
		return cmd
	case key.Matches(k, keys.write, keys.copy):
		return m.handOut(k, shown.Proof, shown.log)
	default:
		m.scrollPage(k)
	}
	return nil
}

// handOut writes or copies a proof, and notes in its log that it has left.
func (m *model) handOut(k tea.KeyMsg, p flight.Proof, log *flight.Log) (cmd tea.Cmd) {
	what := "the evidence"
	d, isDisclosure := p.(*flight.Disclosure)
	if isDisclosure {
		what = fmt.Sprintf("the disclosure of step %d, which opens %s,", d.Step.Seq, flightreport.Fields(d.Open()))
	}
	text, err := flightreport.ProofJSON(p)
	if err == nil && key.Matches(k, m.keys.copy) {
		if cmd = m.copy(string(text), strings.TrimSuffix(what, ",")); cmd == nil {
			return nil
		}
	} else if err == nil {
		var path string
		path, err = flightreport.SaveProof(m.options.folder, p)
		m.message = "wrote " + what + " to " + path
	}
	if err != nil {
		m.message = err.Error()
	} else if isDisclosure && log != nil {
		if err := log.NoteRelease(d, m.options.now()); err != nil {
			m.message += "; the log cannot note that: " + err.Error()
		}
	}
	return cmd
}
