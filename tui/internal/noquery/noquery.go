// Package noquery keeps bubbletea from asking the terminal for its background
// as it initialises, which stalls every command for 5 s where nothing answers.
//
// It works by initialising first: Go orders packages that are ready by import
// path, and bubbletea waits on some that sort after this one. Import nothing
// else here. A test on a silent pseudo-terminal guards the order.
package noquery

import "github.com/charmbracelet/lipgloss"

func init() { lipgloss.SetHasDarkBackground(true) }
