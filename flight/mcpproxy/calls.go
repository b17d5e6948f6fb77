package mcpproxy

import (
	"bytes"
	"slices"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/flight/mcpproxy/internal/lax"
)

// fromClient records the calls among messages. They may be forwarded only if it returns nil.
func (t *tap) fromClient(via *channel, messages []message) error {
	t.running.RLock()
	defer t.running.RUnlock()
	if t.closed {
		return errStopped
	}
	var steps []flight.Entry
	calls := make([]*call, len(messages))
	for i, m := range messages {
		if m.method == callMethod {
			calls[i] = &call{
				seq:  uint64(len(steps)),
				tool: m.params.Get("name").Text(),
				args: bytes.Clone(m.params.Get("arguments")),
			}
			steps = append(steps, callStep(calls[i], m))
		} else if m.unreadable() {
			steps = append(steps, unreadableStep(m.raw))
		}
	}
	first, err := t.record(steps)
	if err != nil {
		return err
	}
	t.recordOutcomes(func() (outcomes []outcome) {
		for i, m := range messages {
			if calls[i] != nil {
				calls[i].seq += first
			}
			if m.method != "" && m.id.Present() {
				t.waiting = append(t.waiting, &request{
					via:    via,
					method: m.method,
					id:     bytes.Clone(m.id),
					key:    keyOf(m.id),
					call:   calls[i],
					task:   m.params.Get("taskId").Text(),
				})
			} else if m.method == "notifications/cancelled" {
				outcomes = append(outcomes, t.cancel(via, m.params)...)
			}
		}
		return append(outcomes, unanswered("too many later requests were waiting").ofEach(t.waiting.trim())...)
	})
	return nil
}

// cancel leaves the request waiting, as the server may have acted all the same.
func (t *tap) cancel(via *channel, params lax.Members) []outcome {
	r, _ := t.waiting.find(via, params.Get("requestId"))
	if r == nil {
		return nil
	}
	r.cancelled = true
	return outcome{kind: "cancelled", status: flight.Failure, reason: params.Get("reason").Text()}.ofEach([]*request{r})
}

// fromServer records the outcomes among messages. The server's own requests have ids of their own, and are none.
func (t *tap) fromServer(via *channel, messages []message) {
	t.conclude(func() (outcomes []outcome) {
		for _, m := range messages {
			switch m.method {
			case "":
				outcomes = append(outcomes, t.answer(via, m)...)
			case "notifications/tasks", "notifications/tasks/status":
				outcomes = append(outcomes, t.taskState(via, m.params.Get("taskId").Text(), m.params)...)
			}
		}
		return outcomes
	})
}

func (t *tap) answer(via *channel, m message) []outcome {
	r, sure := t.waiting.find(via, m.id)
	if r == nil {
		return nil
	}
	t.waiting.remove(r)
	switch r.method {
	case callMethod:
		o := t.outcomeOf(r.call, m.result, m.fault)
		o.unsure = !sure
		if o.task != "" {
			t.waiting = append(t.waiting, &request{via: via, call: r.call, task: o.task})
		}
		return []outcome{o}
	case "tools/list":
		for _, listed := range m.result.Members().Get("tools").Members() {
			tool := listed.Value.Members()
			t.readOnly[tool.Get("name").Text()] = tool.Get("annotations").Members().Get("readOnlyHint").Is('t')
		}
	case "tasks/get", "tasks/cancel":
		return t.taskState(via, r.task, m.result.Members())
	case "tasks/result":
		if task := t.waiting.findTask(via, r.task); task != nil {
			// An error may be the poll's own, so the task is kept for another.
			if !m.fault.Present() {
				t.waiting.remove(task)
			}
			return []outcome{t.outcomeOf(task.call, m.result, m.fault)}
		}
	}
	return nil
}

// taskState reads a report on a task.
// In revision 2025-11-25 that never has the result, for which tasks/result is still to ask.
func (t *tap) taskState(via *channel, id string, state lax.Members) []outcome {
	task, status := t.waiting.findTask(via, id), state.Get("status").Text()
	if task == nil || !slices.Contains([]string{"completed", "failed", "cancelled"}, status) {
		return nil
	}
	if result, fault := state.Get("result"), state.Get("error"); result.Present() || fault.Present() {
		t.waiting.remove(task)
		return []outcome{t.outcomeOf(task.call, result, fault)}
	}
	if status == "completed" {
		return nil
	}
	o := outcome{kind: "error", status: flight.Failure, reason: state.Get("statusMessage").Text()}
	if status == "cancelled" {
		o.kind = status
	}
	return o.ofEach([]*request{task})
}

// An outcome is news of a call.
type outcome struct {
	call         *call
	kind, reason string
	status       flight.Status
	// answer is the server's result, or its error under the key "error".
	answer lax.Value
	// task is the handle that the server gave in place of a result.
	task string
	// unsure is set if another request with the same id was waiting.
	unsure   bool
	readOnly bool
}

func (t *tap) outcomeOf(c *call, result, fault lax.Value) outcome {
	o := outcome{call: c, kind: "result", status: flight.Success, answer: result, readOnly: t.readOnly[c.tool]}
	members := result.Members()
	switch resultType, handle := members.Get("resultType").Text(), members.Get("task").Members().Get("taskId"); {
	case fault.Present():
		o.kind = "error"
		o.status = flight.Failure
		o.answer = errorAnswer(fault)
	case members.Get("isError").Is('t'):
		o.kind, o.status = "error", flight.Failure
	case resultType == "input_required":
		o.kind, o.status = resultType, flight.Pending
	case resultType == "task":
		o.kind = "task"
		o.status = flight.Pending
		o.task = members.Get("taskId").Text()
	case handle.Present() && len(members.Get("content").Members()) == 0:
		o.kind = "task"
		o.status = flight.Pending
		o.task = handle.Text()
	}
	c.ended = o.status != flight.Pending
	return o
}

func errorAnswer(fault lax.Value) lax.Value {
	return slices.Concat([]byte(`{"error":`), fault, []byte("}"))
}

func unanswered(reason string) outcome {
	return outcome{kind: "unanswered", status: flight.Failure, reason: reason}
}

// ofEach ends the calls among requests, but for those that have ended already.
func (o outcome) ofEach(requests []*request) (outcomes []outcome) {
	for _, r := range requests {
		o.call = r.call
		if r.call != nil && !r.call.ended {
			r.call.ended = true
			outcomes = append(outcomes, o)
		}
	}
	return outcomes
}
