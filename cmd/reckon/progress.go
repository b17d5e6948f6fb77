package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
)

// showProgress draws a bar on stderr, if that is a terminal, until stop is called.
func showProgress(c *config.Config, progress func() (done, total int, doing string)) (stop func()) {
	if !isTerminal(os.Stderr) {
		return func() {}
	}
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for last, p := "", painterFor(c, os.Stderr); ; {
			if line := p.Paint(progressBar(progress()).Clip(widthOf(os.Stderr) - 1)); line != last {
				fmt.Fprint(os.Stderr, eraseLine+line)
				last = line
			}
			select {
			case <-ticker.C:
			case <-quit:
				fmt.Fprint(os.Stderr, eraseLine)
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

func progressBar(done, total int, doing string) paint.Line {
	const cells = 24
	filled := cells * done / max(total, 1)
	return paint.Join(paint.Text.S(strings.Repeat("━", filled)), paint.Rule.S(strings.Repeat("─", cells-filled)), paint.Muted.S(" "+doing))
}

func checkProgress(p engine.Progress) (done, total int, doing string) {
	switch {
	case p.Loading:
		doing = "reading"
	case p.Done == p.Total && p.SweptTo != nil:
		doing = "swept back to block " + show.Number(*p.SweptTo)
	default:
		doing = fmt.Sprintf("%s of %s checked", show.Number(p.Done), show.Number(p.Total))
	}
	return p.Done, p.Total, doing
}
