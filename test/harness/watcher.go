package harness

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/testkit"
)

func (w *watcher) Gauge(name string) float64 {
	_, text := w.Ask("/metrics", "")
	match := regexp.MustCompile(`(?m)^` + name + `(?:\{.*\})? (.+)$`).FindStringSubmatch(text)
	if match == nil {
		w.t.Fatalf("no %s in %s", name, text)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	testkit.Must(w.t, err)
	return value
}

const WatchToken = "open-sesame"

// A watcher is a running reckon watch. Its log is JSON.
type watcher struct {
	t   testing.TB
	Cmd *exec.Cmd
	url string

	mu  sync.Mutex
	log strings.Builder
}

func (w *watcher) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(text)
}

func (w *watcher) Logged() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

// Watch returns once it is listening. It digests quickly.
func (o Operator) Watch(args ...string) *watcher { return o.StartWatcher(o.WatchCommand(args...)) }

func (o Operator) WatchCommand(args ...string) *exec.Cmd {
	args = append([]string{"watch", "--json", "--listen", "0", "--digest", "200ms"}, args...)
	return o.With("RECKON_WEBHOOK_TOKEN=" + WatchToken).Command(args...)
}

func (o Operator) WatchUnderNohup(args ...string) *watcher {
	plain := o.WatchCommand(args...)
	cmd := exec.Command("nohup", plain.Args...)
	cmd.Dir, cmd.Env = plain.Dir, plain.Env
	return o.StartWatcher(cmd)
}

func (o Operator) StartWatcher(cmd *exec.Cmd) *watcher {
	w := &watcher{t: o.T, Cmd: cmd}
	stdout, err := w.Cmd.StdoutPipe()
	testkit.Must(o.T, err)
	w.Cmd.Stderr = w
	testkit.Must(o.T, w.Cmd.Start())
	o.T.Cleanup(func() {
		w.Kill()
		if o.T.Failed() {
			text := w.Logged()
			o.T.Log(text[max(0, len(text)-3000):])
		}
	})
	var ready struct{ URL string }
	testkit.Must(o.T, json.NewDecoder(stdout).Decode(&ready))
	w.url = ready.URL
	return w
}

func (w *watcher) Kill() {
	_ = w.Cmd.Process.Kill() // it may have ended
	_ = w.Cmd.Wait()
}

func (w *watcher) Stop() {
	w.t.Helper()
	testkit.Must(w.t, w.Cmd.Process.Signal(syscall.SIGTERM))
	testkit.Must(w.t, w.Cmd.Wait())
	for line := range strings.Lines(w.Logged()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, `"":`) {
			w.t.Errorf("a line of the log is not JSON with named members: %s", line)
		}
	}
	WantText(w.t, w.Logged(), `"msg":"stopped"`)
}

func (w *watcher) AwaitLog(text string) {
	w.t.Helper()
	testkit.Eventually(w.t, "it logs "+text, func() bool { return strings.Contains(w.Logged(), text) })
}

// Open posts a body, or with none gets. headers are names and values in turn.
func (w *watcher) Open(path, body string, headers ...string) (*http.Response, error) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, _ := http.NewRequestWithContext(w.t.Context(), method, w.url+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+WatchToken)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return http.DefaultClient.Do(request)
}

// Ask gives the status 0 if there is no answer.
func (w *watcher) Ask(path, body string, headers ...string) (status int, reply string) {
	response, err := w.Open(path, body, headers...)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (w *watcher) Wants(status int, path, body string, parts ...string) {
	w.t.Helper()
	got, reply := w.Ask(path, body)
	WantText(w.t, reply, parts...)
	if got != status {
		w.t.Errorf("%s gives %d, want %d: %s", path, got, status, reply)
	}
}

func (w *watcher) Report(hash common.Hash) (reply string) {
	w.t.Helper()
	testkit.Eventually(w.t, "there is a report on "+hash.Hex(), func() bool {
		var status int
		status, reply = w.Ask("/investigations/"+hash.Hex(), "")
		return status == http.StatusOK
	})
	return reply
}

func (w *watcher) Idle() {
	w.t.Helper()
	testkit.Eventually(w.t, "it is idle", func() bool {
		_, text := w.Ask("/metrics", "")
		return strings.Contains(text, "reckon_jobs_queued 0\n") && strings.Contains(text, "reckon_outbox_pending 0\n")
	})
}

type streamed struct{ Id, Kind, Data string }

// Events reads a stream up to the first event of a kind.
func (w *watcher) Events(lastID, until string) (events []streamed) {
	response, err := w.Open("/events", "", "Last-Event-ID", lastID)
	testkit.Must(w.t, err)
	defer response.Body.Close()
	var e streamed
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		switch name, value, _ := strings.Cut(lines.Text(), ": "); name {
		case "id":
			e.Id = value
		case "event":
			e.Kind = value
		case "data":
			events = append(events, streamed{e.Id, e.Kind, value})
			if e.Kind == until {
				return events
			}
		}
	}
	w.t.Fatalf("the stream ended after %v", events)
	return nil
}
