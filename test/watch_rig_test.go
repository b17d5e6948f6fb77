package test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
)

const watchToken = "open-sesame"

// A watcher is a running reckon watch. Its log is JSON.
type watcher struct {
	t   testing.TB
	cmd *exec.Cmd
	url string

	mu  sync.Mutex
	log strings.Builder
}

func (w *watcher) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(text)
}

func (w *watcher) logged() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

// watch returns once it is listening. It digests quickly.
func (o operator) watch(args ...string) *watcher { return o.startWatcher(o.watchCommand(args...)) }

func (o operator) watchCommand(args ...string) *exec.Cmd {
	return o.with("RECKON_WEBHOOK_TOKEN=" + watchToken).command(append([]string{"watch", "--json", "--listen", "0", "--digest", "200ms"}, args...)...)
}

func (o operator) watchUnderNohup(args ...string) *watcher {
	plain := o.watchCommand(args...)
	cmd := exec.Command("nohup", plain.Args...)
	cmd.Dir, cmd.Env = plain.Dir, plain.Env
	return o.startWatcher(cmd)
}

func (o operator) startWatcher(cmd *exec.Cmd) *watcher {
	w := &watcher{t: o.t, cmd: cmd}
	stdout, err := w.cmd.StdoutPipe()
	testkit.Must(o.t, err)
	w.cmd.Stderr = w
	testkit.Must(o.t, w.cmd.Start())
	o.t.Cleanup(func() {
		if w.kill(); o.t.Failed() {
			text := w.logged()
			o.t.Log(text[max(0, len(text)-3000):])
		}
	})
	var ready struct{ URL string }
	testkit.Must(o.t, json.NewDecoder(stdout).Decode(&ready))
	w.url = ready.URL
	return w
}

func (w *watcher) kill() {
	_ = w.cmd.Process.Kill() // it may have ended
	_ = w.cmd.Wait()
}

func (w *watcher) stop() {
	w.t.Helper()
	testkit.Must(w.t, w.cmd.Process.Signal(syscall.SIGTERM))
	testkit.Must(w.t, w.cmd.Wait())
	for line := range strings.Lines(w.logged()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, `"":`) {
			w.t.Errorf("a line of the log is not JSON with named members: %s", line)
		}
	}
	wantText(w.t, w.logged(), `"msg":"stopped"`)
}

func (w *watcher) awaitLog(text string) {
	w.t.Helper()
	testkit.Eventually(w.t, "it logs "+text, func() bool { return strings.Contains(w.logged(), text) })
}

// open posts a body, or with none gets. headers are names and values in turn.
func (w *watcher) open(path, body string, headers ...string) (*http.Response, error) {
	request, _ := http.NewRequestWithContext(w.t.Context(), map[bool]string{true: "GET", false: "POST"}[body == ""], w.url+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+watchToken)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return http.DefaultClient.Do(request)
}

// ask gives the status 0 if there is no answer.
func (w *watcher) ask(path, body string, headers ...string) (status int, reply string) {
	response, err := w.open(path, body, headers...)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (w *watcher) wants(status int, path, body string, parts ...string) {
	w.t.Helper()
	got, reply := w.ask(path, body)
	if wantText(w.t, reply, parts...); got != status {
		w.t.Errorf("%s gives %d, want %d: %s", path, got, status, reply)
	}
}

func (w *watcher) report(hash common.Hash) (reply string) {
	w.t.Helper()
	testkit.Eventually(w.t, "there is a report on "+hash.Hex(), func() bool {
		var status int
		status, reply = w.ask("/investigations/"+hash.Hex(), "")
		return status == http.StatusOK
	})
	return reply
}

func (w *watcher) idle() {
	w.t.Helper()
	testkit.Eventually(w.t, "it is idle", func() bool {
		_, text := w.ask("/metrics", "")
		return strings.Contains(text, "reckon_jobs_queued 0\n") && strings.Contains(text, "reckon_outbox_pending 0\n")
	})
}

type streamed struct{ id, kind, data string }

// events reads a stream up to the first event of a kind.
func (w *watcher) events(lastID, until string) (events []streamed) {
	response, err := w.open("/events", "", "Last-Event-ID", lastID)
	testkit.Must(w.t, err)
	defer response.Body.Close()
	var e streamed
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		switch name, value, _ := strings.Cut(lines.Text(), ": "); name {
		case "id":
			e.id = value
		case "event":
			e.kind = value
		case "data":
			if events = append(events, streamed{e.id, e.kind, value}); e.kind == until {
				return events
			}
		}
	}
	w.t.Fatalf("the stream ended after %v", events)
	return nil
}

func jobFor(hash common.Hash) string { return `{"tx_hash":"` + hash.Hex() + `"}` }

type sentAlert struct {
	ID, Kind, Title, Text, Cause, Verdict string
	TxHash                                common.Hash
}

// A receiver is a JSON webhook, or any other, that keeps what it takes.
type receiver struct {
	url string

	mu     sync.Mutex
	bodies []string
	// refuse, if set, may answer in its place.
	refuse func(http.ResponseWriter, *http.Request) bool
}

func newReceiver(t testing.TB, refuse func(http.ResponseWriter, *http.Request) bool) *receiver {
	r := &receiver{refuse: refuse}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		if err == nil && (r.refuse == nil || !r.refuse(w, request)) {
			r.bodies = append(r.bodies, string(body))
		}
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) taken() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bodies
}

func (r *receiver) alerts() (all []sentAlert) {
	for _, body := range r.taken() {
		var sent struct{ Alerts []sentAlert }
		_ = json.Unmarshal([]byte(body), &sent) // a test then misses its alerts
		all = append(all, sent.Alerts...)
	}
	return all
}

// await returns the first alert of a kind whose title has some text.
func (r *receiver) await(t testing.TB, kind, title string) (found sentAlert) {
	t.Helper()
	testkit.Eventually(t, "there is an alert: "+kind+" "+title, func() bool {
		for _, found = range r.alerts() {
			if found.Kind == kind && strings.Contains(found.Title, title) {
				return true
			}
		}
		return false
	})
	return found
}

// A venue is a chain on which an agent trades, and a searcher preys on it.
type venue struct {
	*stage.World
	node            *node.Node
	market          stage.Market
	agent, searcher stage.Wallet
	// proxy stands before the node, and operator is set up to poll it quickly.
	proxy *testkit.Proxy
	operator
}

func newVenue(t testing.TB) *venue {
	w, n := testkit.World(t, 1337)
	b := &venue{World: w, node: n, market: w.OwnPool(w.NewMarket()), proxy: testkit.NewProxy(t, w.Node.URL()), operator: newOperator(t)}
	b.agent, b.searcher = w.Admit(b.market, w.Wallet("agent")), w.Admit(b.market, stage.NewWallet("searcher"))
	b.operator = b.with("RECKON_RPC="+b.proxy.URL, "RECKON_CONFIG="+b.file("config.toml", "[client]\npoll = \"50ms\"\n[prices]\ndollar_tokens = [\""+w.Token.Hex()+"\"]\n"))
	b.Mine()
	return b
}

// purchase is the agent's, sent by itself or through the gas station.
func (b *venue) purchase(relayed bool) *types.Transaction {
	buy := b.market.Buy(500*stage.Dollar, 0)
	if relayed {
		return b.Tx(stage.Relayer, b.Sponsored(b.agent, buy), 1)
	}
	return b.Tx(b.agent, buy, 1)
}

// sandwiched mines a purchase between the searcher's legs.
func (b *venue) sandwiched(victim *types.Transaction) common.Hash {
	front := b.market.Buy(9000*stage.Dollar, 0)
	back := b.market.Sell(b.Quote(b.searcher, front))
	back.After = 1
	b.Mine(b.Tx(b.searcher, front, 1), victim, b.Tx(b.searcher, back, 1))
	return victim.Hash()
}
