package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// KeeperHubKey is the only key that a KeeperHub takes.
const KeeperHubKey = "kh_test_secret"

// Object is a JSON object.
type Object = map[string]any

// A KeeperHubRun is a direct execution, or with a Workflow a run of that.
type KeeperHubRun struct {
	ID, Workflow string
	// Status is in the vocabulary of the run's own status route.
	Status  string
	Started time.Time
	// Fields are added to the status body. The list has only what it is documented to have.
	Fields Object
	// Hashes are a workflow's transactionHashes.
	Hashes []Object
	Trace  []string
	Logs   []Object
	// HiddenFor is how many times its status route answers 404 first. NoHashInList keeps a direct hash to that route.
	HiddenFor    int
	NoHashInList bool
}

// A KeeperHub stands in for the service, with the quirks that its documentation and its users report.
// It was written from those, and has not been compared with the live service.
type KeeperHub struct {
	URL string

	mu          sync.Mutex
	wallet      string
	runs        map[string]*KeeperHubRun
	workflows   map[string]Object
	now         func() time.Time
	window      time.Time
	used, limit int
	relay       *relay
	// requests counts by route, and refused those that were over the limit.
	requests map[string]int
	refused  int
	fault    func(w http.ResponseWriter, r *http.Request) bool
}

// NewKeeperHub serves an account with no runs. now is the clock of its ranges and its rate limit.
func NewKeeperHub(t testing.TB, wallet string, now func() time.Time) *KeeperHub {
	k := &KeeperHub{
		wallet:    wallet,
		now:       now,
		limit:     60,
		runs:      map[string]*KeeperHubRun{},
		workflows: map[string]Object{},
		requests:  map[string]int{},
	}
	mux := http.NewServeMux()
	for route, answer := range map[string]func(*http.Request) any{
		"/api/user":                             func(*http.Request) any { return Object{"walletAddress": k.wallet} },
		"POST /api/execute/transfer":            k.transfer,
		"/api/analytics/runs":                   k.list,
		"/api/execute/{id}/status":              k.directStatus,
		"/api/workflows/executions/{id}/status": k.runStatus,
		"/api/workflows/executions/{id}/logs":   k.logs,
		"/api/workflows/{id}":                   func(r *http.Request) any { return k.workflows[r.PathValue("id")] },
		"/":                                     nil,
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) { k.serve(w, r, route, answer) })
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	k.URL = server.URL
	return k
}

// Put adds or replaces runs.
func (k *KeeperHub) Put(runs ...KeeperHubRun) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, run := range runs {
		k.runs[run.ID] = &run
	}
}

// Define adds a workflow whose nodes follow one another after a trigger. Each is "id=actionType".
func (k *KeeperHub) Define(id string, updated time.Time, steps ...string) {
	nodes := []Object{{"id": "trigger", "type": "trigger"}}
	edges := []Object{}
	previous := "trigger"
	for _, step := range steps {
		node, action, _ := strings.Cut(step, "=")
		config := Object{"network": "1337"}
		if action != "" {
			config["actionType"] = action
		}
		nodes = append(nodes, Object{"id": node, "type": "action", "data": Object{"label": node, "config": config}})
		edges = append(edges, Object{"source": previous, "target": node})
		previous = node
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.workflows[id] = Object{"id": id, "nodes": nodes, "edges": edges, "updatedAt": updated}
}

// SetFault lets a function answer a request first, which reports whether it did.
func (k *KeeperHub) SetFault(fault func(w http.ResponseWriter, r *http.Request) bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.fault = fault
}

// Requests returns the counts by route since it was last called, and how many were over the rate limit.
func (k *KeeperHub) Requests() (byRoute map[string]int, refused int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	byRoute, refused = k.requests, k.refused
	k.requests = map[string]int{}
	k.refused = 0
	return byRoute, refused
}

func (k *KeeperHub) serve(w http.ResponseWriter, r *http.Request, route string, answer func(*http.Request) any) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.requests[route]++
	if k.fault != nil && k.fault(w, r) {
		return
	}
	k.used++
	if k.now().Sub(k.window) >= time.Minute {
		k.window = k.now()
		k.used = 1
	}
	rateLimit := map[string]int64{
		"Limit":     int64(k.limit),
		"Remaining": int64(max(0, k.limit-k.used)),
		"Reset":     k.window.Add(time.Minute).Unix() + 1,
	}
	for name, value := range rateLimit {
		w.Header().Set("X-RateLimit-"+name, fmt.Sprint(value))
	}
	status, body := http.StatusOK, any(nil)
	switch {
	case strings.HasPrefix(r.UserAgent(), "Go-http-client"):
		status = http.StatusForbidden
	case r.Header.Get("Authorization") != "Bearer "+KeeperHubKey:
		status = http.StatusUnauthorized
		body = Object{"error": "unauthorized", "detail": "no such key: " + r.Header.Get("Authorization")}
	case k.used > k.limit:
		k.refused++
		w.Header().Set("Retry-After", "60")
		status, body = http.StatusTooManyRequests, Object{"error": "Rate limit exceeded"}
	case answer == nil:
		status, body = http.StatusNotFound, Object{"error": "not_found", "detail": "no such route"}
	default:
		body = answer(r)
		if own, ok := body.(response); ok && own.status == 0 {
			panic(http.ErrAbortHandler)
		} else if ok {
			status, body = own.status, own.body
		} else if body.(Object) == nil {
			status, body = http.StatusNotFound, Object{"error": "Execution not found"}
		} else if word, ok := body.(Object)["status"].(string); ok {
			hint := "0"
			if slices.Contains([]string{"pending", "running", "unconfirmed", "phantom"}, word) {
				hint = "2"
			}
			w.Header().Set("X-Poll-Interval-Hint", hint)
		}
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

func (k *KeeperHub) list(r *http.Request) any {
	q, end := r.URL.Query(), k.now()
	rangeHours := map[string]time.Duration{"1h": 1, "7d": 7 * 24, "30d": 30 * 24}
	start := end.Add(-cmp.Or(rangeHours[q.Get("range")], 24) * time.Hour)
	moment := func(name string) time.Time {
		t, _ := time.Parse(time.RFC3339, q.Get(name)) // zero if absent
		return t
	}
	if q.Get("range") == "custom" {
		start = moment("customStart")
		end = moment("customEnd")
	}
	newestFirst := func(a, b *KeeperHubRun) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(b.ID, a.ID)) }
	outOfRange := func(run *KeeperHubRun) bool { return run.Started.Before(start) || !run.Started.Before(end) }
	runs := slices.SortedFunc(maps.Values(k.runs), newestFirst)
	runs = slices.DeleteFunc(runs, outOfRange)
	total := len(runs)
	limit, _ := strconv.Atoi(q.Get("limit"))
	page, _ := strconv.Atoi(q.Get("page"))
	limit = min(cmp.Or(limit, 50), 100)
	if q.Has("cursor") {
		runs = slices.DeleteFunc(runs, func(run *KeeperHubRun) bool { return !run.Started.Before(moment("cursor")) })
	} else {
		runs = runs[min(len(runs), (max(page, 1)-1)*limit):]
	}
	answer, listed := Object{"total": total, "pageSize": limit, "nextCursor": nil}, []Object{}
	if len(runs) > limit {
		runs = runs[:limit]
		answer["nextCursor"] = runs[limit-1].Started
	}
	listedStatus := map[string]string{
		"completed": "success", "failed": "error", "unconfirmed": "running", "phantom": "pending",
	}
	for _, run := range runs {
		entry := Object{
			"id":                run.ID,
			"source":            "workflow",
			"status":            cmp.Or(listedStatus[run.Status], run.Status),
			"startedAt":         run.Started,
			"workflowId":        run.Workflow,
			"workflowName":      run.Workflow,
			"transactionHashes": append([]Object{}, run.Hashes...),
			"gasUsedWei":        run.Fields["gasUsedWei"],
			"error":             run.Fields["error"],
		}
		if run.Workflow == "" {
			entry["source"] = "direct"
			entry["directType"] = run.Fields["type"]
			entry["network"] = run.Fields["network"]
			entry["error"] = nil
			if hash := run.Fields["transactionHash"]; hash != nil && !run.NoHashInList {
				entry["transactionHashes"] = []Object{{
					"hash": hash, "nodeId": "direct", "nodeName": "Direct execution", "network": run.Fields["network"],
				}}
			}
		}
		listed = append(listed, entry)
	}
	answer["runs"] = listed
	return answer
}

func (k *KeeperHub) find(r *http.Request, direct bool) *KeeperHubRun {
	run := k.runs[r.PathValue("id")]
	if run == nil || (run.Workflow == "") != direct {
		return nil
	}
	run.HiddenFor--
	if run.HiddenFor >= 0 {
		return nil
	}
	return run
}

func (k *KeeperHub) directStatus(r *http.Request) any {
	run := k.find(r, true)
	if run == nil {
		return Object(nil)
	}
	body := Object{"executionId": run.ID, "status": run.Status, "createdAt": run.Started, "aFieldFromTheFuture": 1}
	maps.Copy(body, run.Fields)
	return body
}

func (k *KeeperHub) runStatus(r *http.Request) any {
	run := k.find(r, false)
	if run == nil {
		return Object(nil)
	}
	return Object{
		"status":            run.Status,
		"nodeStatuses":      []Object{},
		"errorContext":      nil,
		"transactionHashes": append([]Object{}, run.Hashes...),
	}
}

func (k *KeeperHub) logs(r *http.Request) any {
	run := k.find(r, false)
	if run == nil {
		return Object(nil)
	}
	logs := append([]Object{}, run.Logs...)
	slices.Reverse(logs)
	execution := Object{
		"id":             run.ID,
		"workflowId":     run.Workflow,
		"status":         run.Status,
		"startedAt":      run.Started,
		"executionTrace": run.Trace,
	}
	return Object{"logs": logs, "execution": execution}
}
