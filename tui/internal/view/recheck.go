package view

import "github.com/reckon/reckon/internal/reconcile/engine"

// A Rechecker has the engine check executions again. With no keys, it checks all that is not final.
type Rechecker interface {
	Recheck(keys ...engine.Key)
}

// Recheck queues a recheck behind the writes before it, and says a message.
func (ui *UI) Recheck(r Rechecker, message string, executions ...engine.Key) {
	ui.Say(message)
	write := func() error {
		r.Recheck(executions...)
		return nil
	}
	ui.Writes.Add(write, nil)
}
