package footer

import (
	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/render/paint"
)

// maxPrompt is longer than any explorer's link, and long enough for a note.
const maxPrompt = 1000

// A Prompt is a line being typed.
type Prompt struct {
	// OnSubmit closes the prompt if it accepts the text.
	OnSubmit func(text string)
	// OnChange and OnCancel may be nil.
	OnChange func(text string)
	OnCancel func()

	label, hint string
	input       textinput.Model
}

// NewPrompt returns an empty prompt.
func NewPrompt(label, hint string) *Prompt {
	input := textinput.New()
	input.CharLimit = maxPrompt
	// There is no binding for paste, which would run a clipboard program on the host.
	input.KeyMap = textinput.KeyMap{
		CharacterForward:        key.NewBinding(key.WithKeys("right")),
		CharacterBackward:       key.NewBinding(key.WithKeys("left")),
		LineStart:               key.NewBinding(key.WithKeys("home", "ctrl+a")),
		LineEnd:                 key.NewBinding(key.WithKeys("end", "ctrl+e")),
		DeleteCharacterForward:  key.NewBinding(key.WithKeys("delete")),
		DeleteCharacterBackward: key.NewBinding(key.WithKeys("backspace", "ctrl+h")),
		DeleteWordBackward:      key.NewBinding(key.WithKeys("ctrl+w")),
		DeleteBeforeCursor:      key.NewBinding(key.WithKeys("ctrl+u")),
	}
	input.Cursor.SetMode(cursor.CursorStatic)
	input.Focus()
	return &Prompt{label: label, hint: hint, input: input}
}

// Text is what has been typed.
func (p *Prompt) Text() string { return p.input.Value() }

// Insert adds text at the cursor, as one line.
func (p *Prompt) Insert(text string) {
	p.edit(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text), Paste: true})
}

func (p *Prompt) edit(k tea.KeyMsg) {
	before := p.Text()
	p.input, _ = p.input.Update(k) // a cursor that does not blink needs no command
	if p.Text() != before && p.OnChange != nil {
		p.OnChange(p.Text())
	}
}

// line scrolls so that the cursor is always in view. It does not use the input's own
// view, which is not sanitised and has no cursor where there is no reverse video.
func (p *Prompt) line(width int) paint.Line {
	text := []rune(p.Text())
	at := p.input.Position()
	label := paint.Strong.S(p.label)
	room := width - label.Width() - 2

	start := max(0, at-width)
	for start < at && paint.Text.S(string(text[start:at])).Width() > room {
		start++
	}
	before := paint.Text.S(string(text[start:at]))
	after := paint.Text.S(string(text[at:]))
	return paint.Spread(paint.Join(label, before, paint.Strong.S("_"), after), paint.Muted.S(p.hint), width)
}
