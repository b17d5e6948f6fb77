package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
)

// bytesPerCost is how much of a disclosure counts as one more request against an address's rate.
const bytesPerCost = 4 << 10

func readBody(r *http.Request) ([]byte, error) {
	text, err := io.ReadAll(r.Body)
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, refuse(http.StatusRequestEntityTooLarge, "a body is at most %d MiB", hub.MaxBody>>20)
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body is cut short")
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

// parseRoots takes one signed batch, or several under "batches". Other members are passed over, and never stored.
func parseRoots(text []byte) ([]flight.Batch, error) {
	var body struct {
		flight.Batch
		Batches []flight.Batch `json:"batches"`
	}
	switch err := json.Unmarshal(text, &body); {
	case err != nil:
		if e, ok := errors.AsType[*json.SemanticError](err); ok && e.JSONPointer != "" {
			return nil, refuse(http.StatusBadRequest, "the member %.80q has the wrong form", e.JSONPointer)
		}
		return nil, refuse(http.StatusBadRequest, "the body is not one JSON object with each member once")
	case (body.Batches == nil) == (body.Signature == nil):
		const why = `post either one batch with its "signature", or a list of them under "batches"`
		return nil, refuse(http.StatusBadRequest, why)
	case len(body.Batches) > hub.MaxPosted:
		return nil, refuse(http.StatusRequestEntityTooLarge, "post at most %d batches at once", hub.MaxPosted)
	case body.Batches == nil:
		return []flight.Batch{body.Batch}, nil
	}
	return body.Batches, nil
}

func (s *Server) postRoots(r *http.Request) (any, error) {
	text, err := readBody(r)
	if err != nil {
		return nil, err
	}
	signed, err := parseRoots(text)
	if err != nil || len(signed) == 0 {
		return hub.Roots{Version: hub.Version}, err
	}
	now := time.Now()
	s.limits.charge(caller(r), len(signed)-1, now)
	batches := make([]hub.Batch, len(signed))
	for i, b := range signed {
		if err := b.Verify(); err != nil {
			return nil, refuse(http.StatusForbidden, "nothing was stored, because of batch %d: %v", b.Index, err)
		}
		if err := s.limits.admit(b.Agent, now); err != nil {
			return nil, err
		}
		batches[i] = hub.Batch{BatchID: b.ID(), Batch: b, Received: now}
	}
	taken, err := s.intake.store(r.Context(), batches)
	if err != nil {
		return nil, err
	}
	roots := hub.Roots{Version: hub.Version, Batches: taken}
	var reply any = roots
	for _, t := range taken {
		if t.New {
			s.limits.charge(t.Agent, 1, now)
			reply = created{roots}
		}
	}
	return reply, nil
}

func (s *Server) postProof(r *http.Request) (any, error) {
	text, err := readBody(r)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	s.limits.charge(caller(r), len(text)/bytesPerCost, now)
	proof, err := flight.ParseProof(text)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body is not a disclosure: %.300v", err)
	}
	d, ok := proof.(*flight.Disclosure)
	if !ok {
		const why = "this is an audit's evidence: post it to " + hub.Prefix + "/roots, which takes its batches"
		return nil, refuse(http.StatusBadRequest, why)
	}
	if c := flight.Verify(d).Failure(); c != nil {
		return nil, refuse(http.StatusForbidden, "the disclosure fails its %s check: %s", c.Name, c.Text)
	}
	if err := s.limits.admit(d.Batch.Agent, now); err != nil {
		return nil, err
	}
	p, err := s.ledger.Publish(r.Context(), *d, now)
	if err != nil || !p.New {
		return p, err
	}
	s.limits.charge(d.Batch.Agent, 1, now)
	select {
	case s.published <- struct{}{}:
	default:
	}
	return created{p}, nil
}
