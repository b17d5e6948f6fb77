package server

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strconv"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/hub/ledger"
	"github.com/reckon/reckon/internal/render/show"
)

func windowOf(r *http.Request) (w ledger.Window, err error) {
	query := r.URL.Query()
	w = ledger.Window{After: query.Get("after"), Limit: hub.DefaultPage}
	if query.Has("limit") {
		w.Limit, err = strconv.Atoi(query.Get("limit"))
		if err != nil || w.Limit < 1 || w.Limit > hub.MaxPage {
			return w, refuse(http.StatusBadRequest, `"limit" is a number from 1 to %d`, hub.MaxPage)
		}
	}
	return w, nil
}

func list[T any](name string, read func(context.Context, ledger.Window) (hub.Page[T], error)) handler {
	return func(r *http.Request) (any, error) {
		w, err := windowOf(r)
		if err != nil {
			return nil, err
		}
		p, err := read(r.Context(), w)
		reply := map[string]any{"version": hub.Version, name: p.Items}
		if p.Next != "" {
			reply["next"] = p.Next
		}
		return reply, err
	}
}

func addressOf(r *http.Request) (agent common.Address, err error) {
	if agent.UnmarshalText([]byte(r.PathValue("address"))) != nil {
		return agent, refuse(http.StatusBadRequest, "an agent's address is 0x and 40 hex digits")
	}
	return agent, nil
}

// An agentList reads a page of one of an agent's lists.
type agentList[T any] = func(context.Context, common.Address, ledger.Window) (hub.Page[T], error)

func listOf[T any](name string, read agentList[T]) handler {
	return func(r *http.Request) (any, error) {
		agent, err := addressOf(r)
		if err != nil {
			return nil, err
		}
		readAgents := func(ctx context.Context, w ledger.Window) (hub.Page[T], error) { return read(ctx, agent, w) }
		return list(name, readAgents)(r)
	}
}

func (s *Server) getAgent(r *http.Request) (any, error) {
	agent, err := addressOf(r)
	if err != nil {
		return nil, err
	}
	w, err := windowOf(r)
	if err != nil {
		return nil, err
	}
	if w.After != "" {
		const why = `"after" belongs to one list: add /batches, /gaps, /equivocations or /proofs to the path`
		return nil, refuse(http.StatusBadRequest, why)
	}
	ctx := r.Context()
	standing, err := s.ledger.Standing(ctx, agent)
	if errors.Is(err, ledger.ErrAbsent) {
		return nil, refuse(http.StatusNotFound, "no batch of %s has been posted here", show.Hex(agent))
	}
	if err != nil {
		return nil, err
	}
	gaps, errGaps := s.ledger.Gaps(ctx, agent, w)
	batches, errBatches := s.ledger.Batches(ctx, agent, w)
	conflicts, errConflicts := s.ledger.Conflicts(ctx, agent, w)
	proofs, errProofs := s.ledger.Proofs(ctx, agent, w)
	next := map[string]string{
		"batches":       batches.Next,
		"gaps":          gaps.Next,
		"equivocations": conflicts.Next,
		"proofs":        proofs.Next,
	}
	maps.DeleteFunc(next, func(_, cursor string) bool { return cursor == "" })
	return hub.Agent{
		Version:       hub.Version,
		Standing:      standing,
		Batches:       batches.Items,
		Gaps:          gaps.Items,
		Equivocations: conflicts.Items,
		Proofs:        proofs.Items,
		Next:          next,
	}, errors.Join(errGaps, errBatches, errConflicts, errProofs)
}

func (s *Server) getProof(r *http.Request) (any, error) {
	var batchID common.Hash
	seq, err := strconv.ParseUint(r.PathValue("seq"), 10, 53)
	if err != nil || batchID.UnmarshalText([]byte(r.PathValue("batchId"))) != nil {
		const why = "a proof is named by its batch's id, which is 0x and 64 hex digits, and its step's number"
		return nil, refuse(http.StatusBadRequest, why)
	}
	d, err := s.ledger.Disclosure(r.Context(), batchID, seq)
	if errors.Is(err, ledger.ErrAbsent) {
		return nil, refuse(http.StatusNotFound, "step %d of that batch has not been published here", seq)
	}
	return d, err
}

func (s *Server) getHealth(r *http.Request) (any, error) {
	batches, waiting, err := s.ledger.Totals(r.Context())
	s.report(r.Context(), "the database", err)
	return hub.Health{
		Version:   hub.Version,
		Status:    "ok",
		Anchoring: s.options.Notarize != nil,
		Judging:   s.options.Claims != nil,
		Notes:     s.Notes(),
		Batches:   batches,
		Waiting:   waiting,
	}, err
}
