package tui

import (
	"fmt"

	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/tui/internal/canvas"
	"github.com/reckon/reckon/tui/internal/view"
)

// drawScreen puts the view that is showing between the title, and the tab bar and the footer.
func drawScreen(ui *view.UI, title paint.Line) string {
	c, window := ui.Canvas, ui.Window
	if window.TooSmall() {
		text := fmt.Sprintf("reckon needs a window of %dx%d or more; q quits", view.MinWidth, view.MinHeight)
		lines := paint.Head(paint.Text.Wrap(text, window.Width), window.Height)
		return c.Frame(c.Lines(lines...), window.Width, 0)
	}
	current := ui.Router.Current()
	page := current.Draw()
	bottom := ui.Footer.Draw(c, current.Footer(), window.Inner())
	tabBar := paint.Divider(tabNames(ui.Router), page.Aside, window.Inner())
	// A long message covers the end of the page.
	body := page.Body.Fit(window.Height - 2 - bottom.Height())
	screen := canvas.Stack(c.Lines(title), body, c.Lines(tabBar), bottom)
	return c.Frame(screen, window.Width, view.Margin)
}

// tabNames has the one that is showing in bold.
func tabNames(router *view.Router) paint.Line {
	var names []paint.Line
	for _, tab := range router.Tabs() {
		style := paint.Muted
		if tab == router.Base().Tab() {
			style = paint.Strong
		}
		names = append(names, style.S(tab.Key+" "+tab.Name))
	}
	return checkreport.Series(names, paint.Gap(2))
}
