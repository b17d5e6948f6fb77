package job

import (
	"context"
)

// A Queue runs writes one at a time, in the order in which they were added.
// A write that has been added is done even if the console is closing.
type Queue struct {
	// Last is the job of the write that was added last.
	Last *Job

	runner *Runner
	// drained is closed once the last write is done.
	drained chan struct{}
}

// NewQueue returns an empty queue.
func NewQueue(r *Runner) *Queue { return &Queue{runner: r} }

// Add queues a write. done, if not nil, gets its result in the update loop.
func (q *Queue) Add(write func() error, done func(error)) {
	previous := q.drained
	finished := make(chan struct{})
	q.drained = finished
	q.Last = q.runner.Start(func(_ context.Context, post Post) {
		if previous != nil {
			<-previous
		}
		err := write()
		close(finished)
		if done != nil {
			post(func() { done(err) })
		}
	})
}
