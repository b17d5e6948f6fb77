// Package job runs slow work in the background, so that no key waits for it.
package job

import (
	"context"
	"sync"

	tea "github.com/charmbracelet/bubbletea"
)

// A Runner starts jobs, and collects the commands that the next update hands to bubbletea.
// Only the update loop may use it.
type Runner struct {
	ctx      context.Context
	working  sync.WaitGroup
	commands []tea.Cmd
}

// NewRunner returns a runner whose jobs are cancelled when ctx ends.
func NewRunner(ctx context.Context) *Runner { return &Runner{ctx: ctx} }

// Run has bubbletea run a command once this update ends.
func (r *Runner) Run(cmd tea.Cmd) { r.commands = append(r.commands, cmd) }

// Flush returns the commands that were collected, as one.
func (r *Runner) Flush() tea.Cmd {
	cmd := tea.Batch(r.commands...)
	r.commands = nil
	return cmd
}

// Wait returns once the work of every job has returned.
func (r *Runner) Wait() { r.working.Wait() }

// A Job is one piece of background work. A nil job is one that is not running.
type Job struct {
	// OnEnd, if set, is called in the update loop once the work has returned.
	OnEnd func()

	ctx    context.Context
	cancel context.CancelFunc
	events chan Msg
}

// Post has a change made in the update loop. It is the only way for a job to touch a view.
type Post func(change func())

// A Msg is a change that a job posted. One without a change says that the work has returned.
type Msg struct {
	job    *Job
	change func()
}

// Start runs work on a goroutine of its own.
func (r *Runner) Start(work func(ctx context.Context, post Post)) *Job {
	j := &Job{events: make(chan Msg)}
	j.ctx, j.cancel = context.WithCancel(r.ctx)
	post := func(change func()) {
		select {
		case j.events <- Msg{j, change}:
		case <-j.ctx.Done():
		}
	}
	r.working.Go(func() {
		defer close(j.events)
		work(j.ctx, post)
	})
	r.Run(j.Await)
	return j
}

// Deliver makes a job's change, unless the job has been stopped, and then waits for its next.
func (r *Runner) Deliver(msg Msg) {
	j := msg.job
	switch {
	case msg.change == nil:
		j.Stop()
		if j.OnEnd != nil {
			j.OnEnd()
		}
	case j.Running():
		msg.change()
		r.Run(j.Await)
	}
}

// Await blocks until the job's next message.
func (j *Job) Await() tea.Msg {
	if msg, open := <-j.events; open {
		return msg
	}
	return Msg{job: j}
}

// Running reports whether the job has neither ended nor been stopped.
func (j *Job) Running() bool { return j != nil && j.ctx.Err() == nil }

// Stop cancels the job. What it posts from now on is dropped.
func (j *Job) Stop() {
	if j != nil {
		j.cancel()
	}
}
