package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/hub/ledger"
	"github.com/reckon/reckon/internal/render/safetext"
)

const requestTimeout = 25 * time.Second

// A handler gives a reply to write as JSON, or an error. Only a hub.Refusal is shown to the caller.
type handler func(r *http.Request) (reply any, err error)

// created is a reply to a post that added something.
type created struct{ reply any }

func refuse(status int, format string, args ...any) error {
	return &hub.Refusal{Status: status, Message: fmt.Sprintf(format, args...)}
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	agent := "GET " + hub.Prefix + "/agents/{address}"
	for pattern, h := range map[string]handler{
		"POST " + hub.Prefix + "/roots":                 s.postRoots,
		"POST " + hub.Prefix + "/proofs":                s.postProof,
		"GET " + hub.Prefix + "/proofs/{batchId}/{seq}": s.getProof,
		"GET " + hub.Prefix + "/agents":                 list("agents", s.ledger.Agents),
		"GET " + hub.Prefix + "/anchors":                list("anchors", s.ledger.Anchors),
		agent:                                           s.getAgent,
		agent + "/batches":                              listOf("batches", s.ledger.Batches),
		agent + "/gaps":                                 listOf("gaps", s.ledger.Gaps),
		agent + "/equivocations":                        listOf("equivocations", s.ledger.Conflicts),
		agent + "/proofs":                               listOf("proofs", s.ledger.Proofs),
		"GET /healthz":                                  s.getHealth,
	} {
		method, path, _ := strings.Cut(pattern, " ")
		mux.Handle(pattern, s.serve(h))
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", method)
			s.reply(w, r, nil, refuse(http.StatusMethodNotAllowed, "this route takes %s", method))
		})
	}
	mux.HandleFunc("GET /verify", s.getPage)
	mux.HandleFunc("GET /{$}", s.getPage)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		// A 404 in JSON says that a thing is not held, so a wrong URL gets text.
		const text = "This is a reckon flight hub, and it has no such route. Its routes start with " + hub.Prefix + "."
		http.Error(w, text, http.StatusNotFound)
	})
	return mux
}

func (s *Server) serve(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := s.admit(r, 1); err != nil {
			s.reply(w, r, nil, err)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		r.Body = http.MaxBytesReader(w, r.Body, hub.MaxBody)
		reply, err := h(r.WithContext(ctx))
		s.reply(w, r, reply, err)
	}
}

func (s *Server) admit(r *http.Request, cost int) error {
	now := time.Now()
	err := s.limits.admit(caller(r), now)
	if err == nil {
		s.limits.charge(caller(r), cost, now)
	}
	return err
}

func (s *Server) reply(w http.ResponseWriter, r *http.Request, reply any, err error) {
	status := http.StatusOK
	if c, ok := reply.(created); ok {
		status, reply = http.StatusCreated, c.reply
	}
	if errors.Is(err, ledger.ErrCursor) {
		err = refuse(http.StatusBadRequest, "%v", err)
	}
	refusal, refused := errors.AsType[*hub.Refusal](err)
	if !refused {
		s.report(r.Context(), "the database", err)
		if err != nil {
			refusal = &hub.Refusal{
				Status:     http.StatusServiceUnavailable,
				Message:    "the hub's database is failing: try again later",
				RetryAfter: 5 * time.Second,
			}
		}
	}
	if refusal != nil {
		status = refusal.Status
		reply = hub.Refusal{Message: safetext.Line(refusal.Message)}
		if refusal.RetryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(refusal.RetryAfter/time.Second)))
		}
	}
	text, err := json.Marshal(reply, json.Deterministic(true))
	if err != nil {
		s.options.Log("cannot write a reply: " + err.Error())
		status = http.StatusInternalServerError
		text = []byte(`{"error":"the hub cannot write its reply"}`)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(append(safetext.JSON(text), '\n')) // the caller has gone
}

// pageCost is what the page counts for against an address's rate, since it is megabytes.
const pageCost = 100

func (s *Server) getPage(w http.ResponseWriter, r *http.Request) {
	if err := s.admit(r, pageCost); err != nil {
		s.reply(w, r, nil, err)
		return
	}
	if s.options.Page == nil {
		const text = "This is a reckon flight hub, built without its verifier page: make build includes it."
		http.Error(w, text, http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'")
	_, _ = w.Write(s.options.Page) // the caller has gone
}
