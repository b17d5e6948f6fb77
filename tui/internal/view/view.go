// Package view is the contract between the console and its views.
//
// To add a view, implement [View] in a package beside this one, and list it in tui/views.go.
// If it is also an [Entry], its key works everywhere, and its tab appears in the tab bar and the help.
package view

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/tui/internal/canvas"
	"github.com/reckon/reckon/tui/internal/keys"
)

// A View is one screen of the console. It owns its keys, its jobs and its footer.
type View interface {
	// Tab is the one that the view belongs to. An overlay, such as the help, has the zero value.
	Tab() Tab
	// Press takes a key while the view is showing, unless the key is a global one.
	Press(k tea.KeyMsg)
	// Handle gets every request, and ignores those that are not for this view.
	Handle(r Request)
	// Sync ends every update, whether or not the view is showing. It loads what Draw will need.
	Sync()
	// Draw uses only what the view holds. It reads no store and starts no job.
	Draw() Page
	// Footer is the keys that apply now, the likeliest first. The last two are kept longest.
	Footer() []key.Binding
}

// An Entry is a view that one key leads to from anywhere.
type Entry interface {
	View
	Key() key.Binding
	// Open is called when the key is pressed.
	Open()
}

// Passive is embedded by a view that takes no request, or has nothing to load.
type Passive struct{}

// Handle does nothing.
func (Passive) Handle(Request) {}

// Sync does nothing.
func (Passive) Sync() {}

// A Page is what a view draws between the title and the tab bar.
type Page struct {
	Body canvas.Block
	// Aside goes at the far end of the tab bar.
	Aside paint.Line
}

// A Tab is a group of views in the tab bar.
type Tab struct{ Key, Name string }

// The tabs that several packages share.
var (
	FieldTab       = Tab{"1", "Field"}
	InvestigateTab = Tab{"2", "Investigate"}
	FlightTab      = Tab{"3", "Flight"}
	WalletsTab     = Tab{"4", "Wallets"}
)

// Binding is the tab's key.
func (t Tab) Binding() key.Binding { return keys.Bind(t.Name, t.Key) }
