package testkit

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Call is a JSON-RPC call as a proxy sees it.
type Call struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id"`
	Method  string            `json:"method"`
	Params  []json.RawMessage `json:"params"`
}

// Param decodes a parameter into v, and reports whether it could.
func (c Call) Param(i int, v any) bool {
	return i < len(c.Params) && json.Unmarshal(c.Params[i], v) == nil
}

// A Reply is a result or an error.
type Reply struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Fault          `json:"error,omitempty"`
}

// A Fault is a JSON-RPC error.
type Fault struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Result is a reply with this JSON.
func Result(text string) *Reply { return &Reply{Result: json.RawMessage(text)} }

// Refusal is a reply with an error.
func Refusal(code int, message string) *Reply {
	return &Reply{Error: &Fault{Code: code, Message: message}}
}

// Faults make a proxy misbehave. Each may be nil. They are called one at a time.
type Faults struct {
	// Request may answer a whole request, and reports whether it did. body is what the answer would be.
	Request func(w http.ResponseWriter, calls []Call, body []byte) bool
	// Call may replace the reply to one call.
	Call func(call Call, reply *Reply) *Reply
}

// A Proxy is a loopback endpoint in front of a real one. It counts calls,
// reverses the order of batch replies, and misbehaves on demand.
type Proxy struct {
	URL string

	mu       sync.Mutex
	upstream string
	faults   Faults
	counts   map[string]int
}

// NewProxy fronts upstream. With "", every call is unknown unless a fault answers it.
func NewProxy(t testing.TB, upstream string) *Proxy {
	p := &Proxy{upstream: upstream, counts: map[string]int{}}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Set replaces the faults.
func (p *Proxy) Set(faults Faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = faults
}

// Down makes every request fail, as a provider's gateway does.
func (p *Proxy) Down() {
	p.Set(Faults{Request: func(w http.ResponseWriter, _ []Call, _ []byte) bool {
		http.Error(w, "<html>502 Bad Gateway</html>", http.StatusBadGateway)
		return true
	}})
}

// Front replaces the upstream.
func (p *Proxy) Front(upstream string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.upstream = upstream
}

// Counts returns the calls by method since it was last called.
func (p *Proxy) Counts() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := maps.Clone(p.counts)
	clear(p.counts)
	return counts
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	batch := bytes.HasPrefix(body, []byte("["))
	if !batch {
		body = slices.Concat([]byte("["), body, []byte("]"))
	}
	var calls []Call
	if err := json.Unmarshal(body, &calls); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	served, err := p.forward(body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	var replies []Reply
	for _, call := range slices.Backward(calls) {
		p.counts[call.Method]++
		reply := Refusal(-32601, "the method does not exist")
		if i := slices.IndexFunc(served, func(r Reply) bool { return bytes.Equal(r.ID, call.ID) }); i >= 0 {
			reply = &served[i]
		}
		if p.faults.Call != nil {
			if replaced := p.faults.Call(call, reply); replaced != nil {
				reply = replaced
			}
		}
		replies = append(replies, Reply{"2.0", call.ID, reply.Result, reply.Error})
	}
	var answer any = replies
	if !batch {
		answer = replies[0]
	}
	if body, err = json.Marshal(answer); err != nil {
		panic(err)
	}
	if p.faults.Request == nil || !p.faults.Request(w, calls, body) {
		_, _ = w.Write(body) // the client may have gone
	}
}

func (p *Proxy) forward(body []byte) (replies []Reply, err error) {
	p.mu.Lock()
	upstream := p.upstream
	p.mu.Unlock()
	if upstream == "" {
		return nil, nil
	}
	resp, err := http.Post(upstream, "application/json", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&replies)
	return replies, err
}

// Unindexed makes an endpoint answer null to every look-up by hash, as one with a pruned index does.
func Unindexed(call Call, _ *Reply) *Reply {
	if call.Method == "eth_getTransactionReceipt" || call.Method == "eth_getTransactionByHash" {
		return Result("null")
	}
	return nil
}

// Editing is a fault that changes the object with which a method is answered.
func Editing(method string, edit func(Object)) func(Call, *Reply) *Reply {
	return func(call Call, reply *Reply) *Reply {
		var object Object
		if call.Method != method || json.Unmarshal(reply.Result, &object) != nil || object == nil {
			return nil
		}
		edit(object)
		text, _ := json.Marshal(object) // it came from JSON
		return Result(string(text))
	}
}
