// Package noquery keeps bubbletea from asking the terminal for its background
// as it initialises, which stalls every command for 5 s where nothing answers.
// A dumb terminal is not asked, so TERM says "dumb" until Restore.
//
// It must import syscall alone. Go initialises the ready package whose path sorts
// first, which puts this one before os, and so before all that imports os.
package noquery

import "syscall"

var term, wasSet = syscall.Getenv("TERM")

func init() { _ = syscall.Setenv("TERM", "dumb") } // it fails only on a malformed name

// Restore puts TERM back. A package that imports bubbletea calls it from its own init.
func Restore() {
	if wasSet {
		_ = syscall.Setenv("TERM", term)
	} else {
		_ = syscall.Unsetenv("TERM")
	}
}
