package view

import (
	"cmp"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
)

// A Router knows which view is showing, and carries requests between views.
type Router struct {
	views []View
	// base is the view that is showing, unless overlay covers it.
	base, overlay View
	onSwitch      func()
}

// Register adds views. The first one ever added is shown at the start.
func (r *Router) Register(views ...View) {
	r.views = append(r.views, views...)
	if r.base == nil {
		r.base = r.views[0]
	}
}

// Views lists those that are registered.
func (r *Router) Views() []View { return r.views }

// Current is the view that is showing.
func (r *Router) Current() View { return cmp.Or(r.overlay, r.base) }

// Base is the view that is showing, or the one under the overlay.
func (r *Router) Base() View { return r.base }

// Show switches to a view, and closes any overlay.
func (r *Router) Show(v View) { r.switchTo(v, nil) }

// Toggle opens a view as the overlay, or closes it if it is open.
func (r *Router) Toggle(overlay View) {
	if r.overlay == overlay {
		overlay = nil
	}
	r.switchTo(r.base, overlay)
}

func (r *Router) switchTo(base, overlay View) {
	before := r.Current()
	r.base = base
	r.overlay = overlay
	if r.Current() != before {
		r.onSwitch()
	}
}

// Send gives a request to every view, at once.
func (r *Router) Send(request Request) {
	for _, v := range r.views {
		v.Handle(request)
	}
}

// Press gives a key to the entry that it leads to, or else to the view that is showing.
func (r *Router) Press(k tea.KeyMsg) {
	for _, v := range r.views {
		if entry, ok := v.(Entry); ok && key.Matches(k, entry.Key()) {
			entry.Open()
			return
		}
	}
	r.Current().Press(k)
}

// Sync brings every view up to date. A view may switch to another as it syncs, and then all go again.
func (r *Router) Sync() {
	for synced := View(nil); synced != r.Current(); {
		synced = r.Current()
		for _, v := range r.views {
			v.Sync()
		}
	}
}

// Tabs lists the entries' tabs, in the order of registration.
func (r *Router) Tabs() []Tab {
	var tabs []Tab
	for _, v := range r.views {
		if _, ok := v.(Entry); ok && v.Tab() != (Tab{}) {
			tabs = append(tabs, v.Tab())
		}
	}
	return tabs
}
