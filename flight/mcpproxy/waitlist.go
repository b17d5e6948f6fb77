package mcpproxy

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/reckon/reckon/flight/mcpproxy/internal/lax"
)

// maxWaiting bounds what abandoned calls and tasks can cost a proxy that runs for months.
const maxWaiting = 10_000

// A channel is a way by which messages come and go: the pipes, or one HTTP exchange.
type channel struct {
	// session is shared by the channels on which each other's answers may come. It is empty if there are none.
	session string
	// resumes is the event after which this stream takes up another, and events the latest that it has carried itself.
	resumes string
	events  []string
}

func (c *channel) takesUp(other *channel) bool {
	return c.resumes != "" && c.session == other.session && slices.Contains(other.events, c.resumes)
}

// A call is a tool call that is on disk.
type call struct {
	seq  uint64
	tool string
	args lax.Value
	// ended is set once it has a step that is not pending. A late answer still adds another.
	ended bool
}

// A request is one of the client's that awaits an answer.
// Those that are not calls wait too, so that their answers are not taken for a call's.
type request struct {
	via    *channel
	method string
	id     lax.Value
	// key is the same for ids that a server might not tell apart.
	key  string
	call *call
	// task is the one that it asks about. With no id, the request stands for that task itself.
	task      string
	cancelled bool
}

// keyOf takes a number as JavaScript does, since a server may answer 1.0 with 1, or round a long id.
func keyOf(id lax.Value) string {
	if number, err := strconv.ParseFloat(id.Scalar(), 64); err == nil {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	return id.Scalar()
}

// A waitlist has the oldest request first.
type waitlist []*request

// find is the request that an id on a channel speaks of. It is not sure if another fits as well.
func (w waitlist) find(via *channel, id lax.Value) (best *request, sure bool) {
	if !id.Present() {
		return nil, false
	}
	key, bestFit := keyOf(id), 0
	for _, r := range w {
		if r.id == nil || r.key != key || r.via.session != via.session {
			continue
		}
		own := r.via == via || via.takesUp(r.via)
		if !own && via.session == "" {
			continue
		}
		fit := 1
		for _, holds := range []bool{own, r.id.Is('"') == id.Is('"'), bytes.Equal(r.id, id), !r.cancelled} {
			fit *= 2
			if holds {
				fit++
			}
		}
		// A cancelled request may yet be answered, so it loses the answer but leaves a doubt.
		if fit > bestFit {
			sure = fit/2 != bestFit/2
			best, bestFit = r, fit
		} else if fit/2 == bestFit/2 {
			sure = false
		}
	}
	return best, sure
}

// findTask is the request that stands for a task.
func (w waitlist) findTask(via *channel, task string) *request {
	for _, r := range slices.Backward(w) {
		if r.id == nil && r.task == task && r.via.session == via.session {
			return r
		}
	}
	return nil
}

func (w *waitlist) remove(r *request) {
	*w = slices.DeleteFunc(*w, func(other *request) bool { return other == r })
}

func (w *waitlist) removeAll(match func(*request) bool) (removed []*request) {
	*w = slices.DeleteFunc(*w, func(r *request) bool {
		matches := match(r)
		if matches {
			removed = append(removed, r)
		}
		return matches
	})
	return removed
}

// trim removes the oldest requests beyond the limit.
func (w *waitlist) trim() (removed []*request) {
	excess := max(0, len(*w)-maxWaiting)
	removed = slices.Clone((*w)[:excess])
	*w = slices.Delete(*w, 0, excess)
	return removed
}
