package tui

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
)

// press gives a key to the prompt, then to the global bindings, and then to the mode.
func (m *model) press(k tea.KeyMsg) tea.Cmd {
	if m.message = ""; m.tailing && m.selected() != nil {
		m.tailing = false
		m.dropAnchor()
	}
	switch keys := m.keys; {
	case m.prompt != nil:
		return m.pressInPrompt(k)
	case key.Matches(k, keys.enter):
		m.askWhatToOpen()
	case key.Matches(k, keys.fieldView):
		m.mode, m.under = browsing, browsing
	case key.Matches(k, keys.inquiryView):
		m.showInvestigations()
	case key.Matches(k, keys.flightView):
		return m.showFlight()
	case key.Matches(k, keys.quit):
		return tea.Quit
	case key.Matches(k, keys.suspend):
		return m.suspend()
	case key.Matches(k, keys.help):
		m.toggle(inHelp)
	case key.Matches(k, keys.status):
		m.toggle(inStatus)
	case key.Matches(k, keys.copy, keys.copyLink) && m.mode <= inHub:
		return m.copyTransaction(key.Matches(k, keys.copyLink))
	default:
		return m.pressInMode(k)
	}
	return nil
}

func (m *model) suspend() tea.Cmd {
	if !m.canSuspend {
		m.message = "there is no shell behind this console to return to"
		return nil
	}
	return tea.Suspend
}

func (m *model) pressInMode(k tea.KeyMsg) tea.Cmd {
	switch m.mode {
	case investigating:
		return m.pressInInquiry(k)
	case inLog:
		return m.pressInLog(k)
	case inHub:
		return m.pressInHub(k)
	case choosing:
		return m.pressInChooser(k)
	case verifying:
		return m.pressInProof(k)
	}
	switch keys := m.keys; {
	case key.Matches(k, keys.back):
		m.back()
	case m.mode != inHelp && key.Matches(k, keys.ack):
		m.acknowledge()
	case m.mode != inHelp && key.Matches(k, keys.undo):
		return m.undo()
	case m.mode == inHelp || m.mode == inStatus:
		m.scrollPage(k)
	case key.Matches(k, keys.filter):
		m.askForFilter()
	case key.Matches(k, keys.next, keys.previous):
		m.seekDivergence(m.direction(k))
	case key.Matches(k, keys.recheckAll):
		return m.recheck("asked the endpoint again about all that is not final")
	case m.selected() != nil:
		return m.pressOnExecution(k)
	}
	return nil
}

// back undoes one thing at a time: a page, then the marks, then the filter.
func (m *model) back() {
	switch {
	case m.mode != browsing:
		m.mode, m.under, m.scroll = m.under, browsing, 0
	case len(m.marks) > 0:
		clear(m.marks)
	case m.keep != nil:
		_ = m.setFilter("") // it cannot be wrong
	}
}

func (m *model) pressOnExecution(k tea.KeyMsg) tea.Cmd {
	switch keys := m.keys; {
	case key.Matches(k, keys.right, keys.left):
		column := m.rows.Column(m.cursor) + m.direction(k)
		m.moveTo(m.rows.Place(int(m.rows.Columns[max(0, min(column, len(m.rows.Columns)-1))])))
	case key.Matches(k, keys.open), key.Matches(k, keys.nextPane) && m.mode == browsing:
		m.mode = reading
	case key.Matches(k, keys.investigate, keys.nextPane):
		return m.investigateSelected()
	case key.Matches(k, keys.verify):
		return m.verifySelected()
	case key.Matches(k, keys.mark):
		m.toggleMark()
	case key.Matches(k, keys.markAll):
		m.markAll()
	case key.Matches(k, keys.sort):
		return m.sortBy(m.order.Next())
	case key.Matches(k, keys.reverse):
		order := m.order
		order.Reversed = !order.Reversed
		return m.sortBy(order)
	case key.Matches(k, keys.write):
		m.writeReport()
	case key.Matches(k, keys.fold):
		m.folded = !m.folded
	case key.Matches(k, keys.recheck):
		return m.recheck("asked the endpoint about this execution again", m.selected().Key())
	case m.mode == reading:
		m.scrollPage(k)
	default:
		m.moveTo(m.travel(k, m.cursor, m.layout().list, len(m.rows.Listed)-1))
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

// travelInList is travel for a list that shares the page with its heading.
func (m *model) travelInList(k tea.KeyMsg) func(from, last int) int {
	return func(from, last int) int { return m.travel(k, from, m.layout().page/2, last) }
}

func (m *model) scrollPage(k tea.KeyMsg) {
	height := m.layout().page
	last := len(m.page()) - height
	m.scroll = m.travel(k, min(m.scroll, last), height, last)
}

// direction is -1 for a key that leads backwards, and otherwise 1.
func (m *model) direction(k tea.KeyMsg) int {
	if key.Matches(k, m.keys.previous, m.keys.left) {
		return -1
	}
	return 1
}
