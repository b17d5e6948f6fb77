package view

const (
	// MinWidth and MinHeight are the smallest window that the console draws in.
	MinWidth, MinHeight = 40, 10
	// Margin is the blank cells at each side.
	Margin = 1
	// MaxText keeps prose readable in a very wide window.
	MaxText = 110

	wideFrom = 140
	// frameLines are the title, a view's heading, the tab bar and the footer.
	frameLines = 4
)

// A Window is the terminal's size.
type Window struct{ Width, Height int }

// TooSmall reports whether no view can be drawn.
func (w Window) TooSmall() bool { return w.Width < MinWidth || w.Height < MinHeight }

// Wide reports whether there is room for panes side by side.
func (w Window) Wide() bool { return w.Width >= wideFrom }

// Inner is the width between the margins.
func (w Window) Inner() int { return max(0, w.Width-2*Margin) }

// TextWidth is the width for prose.
func (w Window) TextWidth() int { return min(w.Inner(), MaxText) }

// PageHeight is the number of lines under a view's heading.
func (w Window) PageHeight() int { return max(0, w.Height-frameLines) }
