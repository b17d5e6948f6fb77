// Package reply reads what KeeperHub says of its executions. That is only ever a
// claim: nothing here is evidence. It does no I/O.
package reply

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/reconcile"
)

// A Run is a direct execution or a workflow's run, as any of the routes gives it. Each fills in only some of it.
type Run struct {
	ID          string `json:"id"`
	ExecutionID string `json:"executionId"`
	Source      string `json:"source"`
	Status      string `json:"status"`
	Error       Text   `json:"error"`
	Network     Text   `json:"network"`
	CreatedAt   Moment `json:"createdAt"`
	StartedAt   Moment `json:"startedAt"`
	CompletedAt Moment `json:"completedAt"`
	GasUsed     Text   `json:"gasUsedWei"`
	// PollHint is 0 once the run is final.
	PollHint *float64 `json:"pollIntervalHint"`

	Type       string         `json:"type"`
	DirectType string         `json:"directType"`
	Hash       string         `json:"transactionHash"`
	Link       string         `json:"transactionLink"`
	Receipts   []Write        `json:"receipts"`
	Result     jsontext.Value `json:"result"`

	WorkflowID   string    `json:"workflowId"`
	WorkflowName string    `json:"workflowName"`
	Writes       []Write   `json:"transactionHashes"`
	Trace        []string  `json:"executionTrace"`
	Nodes        []Log     `json:"nodeStatuses"`
	Workflow     *Workflow `json:"workflow"`
	Context      struct {
		Error Text `json:"error"`
	} `json:"errorContext"`
	// Logs are the run's steps, newest first, from a route of their own.
	Logs []Log `json:"-"`
}

// A Write is a transaction that a run names.
type Write struct {
	Hash          string `json:"hash"`
	NodeID        string `json:"nodeId"`
	NodeName      string `json:"nodeName"`
	ChainID       Text   `json:"chainId"`
	Network       Text   `json:"network"`
	ReceiptStatus string `json:"receiptStatus"`
}

// A Log is one step of a workflow's run.
type Log struct {
	NodeID   string         `json:"nodeId"`
	NodeName string         `json:"nodeName"`
	NodeType string         `json:"nodeType"`
	Status   string         `json:"status"`
	Outcome  string         `json:"outcome"`
	Error    Text           `json:"error"`
	Input    jsontext.Value `json:"input"`
	Output   jsontext.Value `json:"output"`
}

// Text is a string, or any other value as its JSON. The API is not firm about which it sends.
type Text string

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(value []byte) error {
	if string(value) != "null" && Decode(value, (*string)(t)) != nil {
		*t = Text(value)
	}
	return nil
}

// A Moment is a time, or zero if it is absent or cannot be read.
type Moment struct{ time.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (m *Moment) UnmarshalJSON(value []byte) error {
	t, err := time.Parse(`"`+time.RFC3339Nano+`"`, string(value))
	if err == nil && t.Year() >= 1970 && t.Year() < 9999 {
		m.Time = t.UTC()
	}
	return nil
}

// Decode reads a reply, ignoring what it does not know.
func Decode(text []byte, into any) error {
	return json.Unmarshal(text, into, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// Name is the run's id, under either of its names.
func (r *Run) Name() string { return cmp.Or(r.ExecutionID, r.ID) }

// Direct is false for a workflow's run.
func (r *Run) Direct() bool {
	hasWorkflowFields := r.Writes != nil || r.Nodes != nil || r.WorkflowID != "" || r.Logs != nil
	return r.Source == "direct" || (r.Source == "" && !hasWorkflowFields)
}

var idShape = regexp.MustCompile(`^[a-z0-9]{19,23}$`)

// Is reports whether an object is in a shape that only KeeperHub's replies have. get gives a member's text by its name.
func Is(get func(key string) string) bool {
	has := func(key string) bool { return get(key) != "" }
	id := get("executionId")
	hasDirectStatus := func() bool {
		return statuses[get("status")] != "" && (has("transactionLink") || has("sponsored") || idShape.MatchString(id))
	}
	switch {
	case has("transactionHashes"):
		return !strings.HasPrefix(strings.TrimLeft(get("transactionHashes"), "[ \r\n\t"), `"`)
	case id != "" && (has("receipts") || hasDirectStatus()):
		return true
	case has("httpStatus"):
		return has("response") || has("responseRaw")
	}
	return has("nodeStatuses") || (has("execution") && has("logs")) || has("wouldRevert") || has("conditionResult") ||
		strings.Contains(get("steps"), `"httpStatus"`) || (get("error") == notFound && !has("status"))
}

// notFound is the answer for an unknown id, for the other kind's id, and for a moment after submitting.
const notFound = "Execution not found"

// Saved reads a reply from a file, bare or kept with its HTTP status. The notes say what was passed over.
func Saved(text []byte) (executions []*reconcile.Execution, notes []string, err error) {
	return savedWithin(text, maxWrapping)
}

// maxWrapping bounds the replies inside one another, since each is read anew.
const maxWrapping = 8

func savedWithin(text []byte, depth int) (executions []*reconcile.Execution, notes []string, err error) {
	if depth < 0 {
		return nil, nil, fmt.Errorf("it is a reply inside more than %d others, which none of KeeperHub's is",
			maxWrapping)
	}
	var saved struct {
		Run
		HTTPStatus  int              `json:"httpStatus"`
		Response    jsontext.Value   `json:"response"`
		ResponseRaw string           `json:"responseRaw"`
		Steps       []jsontext.Value `json:"steps"`
		Execution   *Run             `json:"execution"`
		Rows        []Log            `json:"logs"`
		WouldRevert *bool            `json:"wouldRevert"`
		Executed    *bool            `json:"executed"`
	}
	if err := Decode(text, &saved); err != nil {
		cause := safetext.Clip(err.Error(), 120)
		return nil, nil, fmt.Errorf("it is not a reply of KeeperHub's that reckon knows: %s", cause)
	}
	run := &saved.Run
	switch {
	case saved.ResponseRaw != "":
		return savedWithin([]byte(saved.ResponseRaw), depth-1)
	case saved.Response != nil:
		return savedWithin(saved.Response, depth-1)
	case saved.Steps != nil:
		for _, step := range saved.Steps {
			// Polling that starts with a 404 has not failed if it ends with an answer.
			more, said, stepErr := savedWithin(step, depth-1)
			executions = append(executions, more...)
			notes = append(notes, said...)
			err = stepErr
			if len(executions) > 0 {
				err = nil
			}
		}
		return executions, notes, err
	case saved.WouldRevert != nil || run.Status == "simulated":
		return nil, []string{"a dry run is no execution, and is left out"}, nil
	case saved.Executed != nil && !*saved.Executed:
		return nil, []string{"a check whose condition was not met sent nothing, and is left out"}, nil
	case saved.Execution != nil:
		run = saved.Execution
		saved.Execution.Logs = append([]Log{}, saved.Rows...)
	case run.Status == "" && run.Error != "":
		return nil, nil, fmt.Errorf("it is an error of KeeperHub's, %q, which says nothing of how an execution ended",
			safetext.Clip(string(run.Error), 80))
	}
	if run.Status == "" {
		return nil, nil, errors.New("it is a reply of KeeperHub's with no status")
	}
	executions, notes = run.Executions()
	return executions, notes, nil
}
