package tui

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"
)

// A job is slow work beside the console. Its messages name it, so that those of a cancelled one are dropped.
type job struct {
	ctx    context.Context
	cancel context.CancelFunc
	events chan jobMsg
	// then, if set, is called once the work has ended.
	then func() tea.Cmd
}

// A jobMsg is a change to make to the model. One with none ends its job.
type jobMsg struct {
	job   *job
	apply func()
}

// start runs work, which touches the model only through what it gives to show.
func (m *model) start(work func(ctx context.Context, show func(apply func()))) *job {
	j := &job{events: make(chan jobMsg)}
	j.ctx, j.cancel = context.WithCancel(m.ctx)
	m.working.Go(func() {
		defer close(j.events)
		work(j.ctx, func(apply func()) {
			select {
			case j.events <- jobMsg{j, apply}:
			case <-j.ctx.Done():
			}
		})
	})
	return j
}

func (j *job) await() tea.Msg {
	if msg, open := <-j.events; open {
		return msg
	}
	return jobMsg{job: j}
}

func (j *job) running() bool { return j != nil && j.ctx.Err() == nil }

func (j *job) stop() {
	if j != nil {
		j.cancel()
	}
}

func (msg jobMsg) deliver() tea.Cmd {
	if msg.apply == nil || !msg.job.running() {
		if msg.job.stop(); msg.job.then != nil && msg.apply == nil {
			return msg.job.then()
		}
		return nil
	}
	msg.apply()
	return msg.job.await
}

// inTurn does work for the engine after all that was asked before it. Once asked for it is done, even if the console is closing.
func (m *model) inTurn(work func() error, done func(error)) tea.Cmd {
	before, finished := m.lastTurn, make(chan struct{})
	m.lastTurn = finished
	m.turn = m.start(func(_ context.Context, show func(func())) {
		if before != nil {
			<-before
		}
		err := work()
		close(finished)
		show(func() { done(err) })
	})
	return m.turn.await
}
