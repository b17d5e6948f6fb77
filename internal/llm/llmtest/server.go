// Package llmtest has stand-ins for the Messages API and the claude command. Only tests import it.
package llmtest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Key is the one that a Server accepts.
const Key = "sk-ant-stand-in-0123456789"

// A Server speaks the Messages API on loopback. A request that the real one would refuse fails the test.
type Server struct {
	URL string

	t        testing.TB
	mu       sync.Mutex
	script   []Reply
	respond  func(Request) Reply
	requests []Request
}

// NewServer starts one that gives these replies in turn.
func NewServer(t testing.TB, replies ...Reply) *Server {
	s := &Server{t: t, script: replies}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/messages", s.messages)
	routes.HandleFunc("GET /v1/models/{name}", func(w http.ResponseWriter, r *http.Request) {
		if name := r.PathValue("name"); admit(w, r, name) {
			w.Header().Set("Content-Type", "application/json")
			model := object{"type": "model", "id": name, "display_name": name}
			_ = json.NewEncoder(w).Encode(model) // the client may have gone
		}
	})
	server := httptest.NewServer(routes)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Env points reckon at the server.
func (s *Server) Env() []string {
	return []string{"ANTHROPIC_API_KEY=" + Key, "ANTHROPIC_BASE_URL=" + s.URL}
}

// Script adds replies to give in turn.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, replies...)
}

// Respond sets what replies once the script has run out. Without it, a further request fails the test.
func (s *Server) Respond(respond func(Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.respond = respond
}

// Requests lists those for a message so far, but for any with a wrong key or model.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// admit quotes a wrong key, as a careless gateway might. Any model named claude-… exists.
func admit(w http.ResponseWriter, r *http.Request, model string) bool {
	switch key := r.Header.Get("X-Api-Key"); {
	case key != Key:
		Failure(http.StatusUnauthorized, "authentication_error", "invalid x-api-key "+key).refuse(w)
	case r.Header.Get("Anthropic-Version") == "":
		invalid("anthropic-version: header is required").refuse(w)
	case !strings.HasPrefix(model, "claude-"):
		Failure(http.StatusNotFound, "not_found_error", "model: "+model).refuse(w)
	default:
		return true
	}
	return false
}

func invalid(message string) Reply {
	return Failure(http.StatusBadRequest, "invalid_request_error", message)
}

func (s *Server) messages(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	request := Request{Body: string(body), Header: r.Header}
	if err = json.Unmarshal(body, &request); err == nil {
		err = request.validate()
	}
	if err != nil {
		s.t.Errorf("the Messages API would refuse this request: %v\n%s", err, body)
		invalid(err.Error()).refuse(w)
	} else if admit(w, r, request.Model) {
		reply, number := s.next(request)
		reply.write(w, r, request.Model, number)
	}
}

func (s *Server) next(request Request) (Reply, int) {
	s.mu.Lock()
	s.requests = append(s.requests, request)
	respond, number := s.respond, len(s.requests)
	if len(s.script) > 0 {
		scripted := s.script[0]
		s.script, respond = s.script[1:], func(Request) Reply { return scripted }
	}
	s.mu.Unlock()
	if respond == nil {
		s.t.Errorf("request %d to the model was not scripted", number)
		return invalid("not scripted"), number
	}
	return respond(request), number
}
