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
	full := paint.Text.S(strings.Repeat("━", filled))
	empty := paint.Rule.S(strings.Repeat("─", cells-filled))
	return paint.Join(full, empty, paint.Muted.S(" "+doing))
}

// A stage is a part of the work that has a bar of its own.
type stage struct {
	name  string
	began time.Time
	// first is how much was done when it began, as from the store.
	first int
}

// timeLeft words an estimate for the stage that is under way, once it has run long enough to tell.
func (s *stage) timeLeft(name string, done, total int) string {
	if s.name != name {
		*s = stage{name: name, began: time.Now(), first: done}
	}
	elapsed := time.Since(s.began)
	if elapsed < 2*time.Second || done <= s.first || done >= total {
		return ""
	}
	left := elapsed / time.Duration(done-s.first) * time.Duration(total-done)
	return ", about " + show.Age(max(left, time.Second)) + " left"
}

func (s *stage) ofCheck(p engine.Progress) (done, total int, doing string) {
	switch {
	case p.Loading:
		return p.Done, p.Total, "reading"
	case p.Done == p.Total && p.ToSweep > 0:
		done = int(p.Swept)
		total = int(p.ToSweep)
		doing = fmt.Sprintf("%d%% swept", 100*done/total) + s.timeLeft("sweep", done, total)
	default:
		done, total = p.Done, p.Total
		doing = fmt.Sprintf("%s of %s checked", show.Number(done), show.Number(total))
		doing += s.timeLeft("check", done, total)
	}
	return done, total, doing + ", " + show.Count(int(p.Calls), "call")
}
