package tui

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/render/paint"
)

// maxPrompt is longer than any explorer's link, and long enough for a note.
const maxPrompt = 1000

// A prompt is a line being typed in the footer.
type prompt struct {
	label, hint string
	text        []rune
	cursor      int
	// submit closes the prompt if it takes the text. changed and cancelled may be nil.
	submit    func(text string) tea.Cmd
	changed   func(text string)
	cancelled func()
}

func (p *prompt) insert(runes []rune) {
	runes = runes[:min(len(runes), maxPrompt-len(p.text))]
	p.text, p.cursor = slices.Insert(p.text, p.cursor, runes...), p.cursor+len(runes)
}

func (p *prompt) cut(from, to int) {
	from, to = max(from, 0), min(to, len(p.text))
	p.text, p.cursor = slices.Delete(p.text, from, to), from
}

func (p *prompt) edit(k tea.KeyMsg) {
	before := string(p.text)
	switch k.Type {
	case tea.KeyBackspace, tea.KeyCtrlH:
		p.cut(p.cursor-1, p.cursor)
	case tea.KeyDelete:
		p.cut(p.cursor, p.cursor+1)
	case tea.KeyCtrlU:
		p.cut(0, p.cursor)
	case tea.KeyCtrlW:
		kept := strings.TrimRight(string(p.text[:p.cursor]), " ")
		p.cut(len([]rune(kept[:strings.LastIndexByte(kept, ' ')+1])), p.cursor)
	case tea.KeyLeft:
		p.cursor = max(0, p.cursor-1)
	case tea.KeyRight:
		p.cursor = min(len(p.text), p.cursor+1)
	case tea.KeyHome, tea.KeyCtrlA:
		p.cursor = 0
	case tea.KeyEnd, tea.KeyCtrlE:
		p.cursor = len(p.text)
	case tea.KeySpace:
		p.insert([]rune{' '})
	case tea.KeyRunes:
		p.insert(k.Runes)
	}
	if text := string(p.text); text != before && p.changed != nil {
		p.changed(text)
	}
}

// line scrolls so that the cursor is always in view.
func (p *prompt) line(width int) paint.Line {
	label, from := paint.Strong.S(p.label), max(0, p.cursor-width)
	for from < p.cursor && label.Width()+paint.Text.S(string(p.text[from:p.cursor])).Width()+2 > width {
		from++
	}
	typed := paint.Join(label, paint.Text.S(string(p.text[from:p.cursor])), paint.Strong.S("_"), paint.Text.S(string(p.text[p.cursor:])))
	return paint.Spread(typed, paint.Muted.S(p.hint), width)
}

// pressInPrompt takes every letter as text, q too.
func (m *model) pressInPrompt(k tea.KeyMsg) tea.Cmd {
	switch p := m.prompt; k.Type {
	case tea.KeyCtrlC:
		return tea.Quit
	case tea.KeyCtrlZ:
		return m.suspend()
	case tea.KeyEsc:
		if m.prompt = nil; p.cancelled != nil {
			p.cancelled()
		}
	case tea.KeyEnter, tea.KeyCtrlJ:
		return p.submit(string(p.text))
	default:
		p.edit(k)
	}
	return nil
}
