package watch

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/app/httpserve"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/store"
)

const (
	maxBody = 16 << 10
	// maxAsked is how many of the webhook's jobs may wait.
	maxAsked = 1000
)

func (w *Watcher) serve(ctx context.Context) error {
	guarded, mux := http.NewServeMux(), http.NewServeMux()
	guarded.HandleFunc("POST /webhook/investigate", w.postJob)
	guarded.HandleFunc("GET /investigations/{hash}", w.getInvestigation)
	guarded.Handle("GET /events", w.streams(ctx))
	guarded.Handle("GET /metrics", w.metrics.handler)
	mux.Handle("/", w.guard(guarded))
	mux.HandleFunc("GET /healthz", w.getHealth)
	return httpserve.Run(ctx, w.Listener, mux, func(text string) { w.Log.Warn("serving", "error", text) })
}

func (w *Watcher) guard(next http.Handler) http.HandlerFunc {
	want := sha256.Sum256([]byte(w.Token))
	return func(out http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if got := sha256.Sum256([]byte(token)); subtle.ConstantTimeCompare(got[:], want[:]) == 0 || !strings.EqualFold(scheme, "Bearer") {
			out.Header().Set("WWW-Authenticate", "Bearer")
			refuse(out, http.StatusUnauthorized, "send the header Authorization: Bearer, with the watcher's RECKON_WEBHOOK_TOKEN")
			return
		}
		next.ServeHTTP(out, r)
	}
}

func reply(out http.ResponseWriter, status int, v any) {
	out.Header().Set("Content-Type", "application/json")
	out.Header().Set("X-Content-Type-Options", "nosniff")
	out.WriteHeader(status)
	_ = report.WriteValue(out, v) // the caller has gone
}

func refuse(out http.ResponseWriter, status int, why string) {
	reply(out, status, map[string]any{"error": why})
}

func (w *Watcher) storeFailed(out http.ResponseWriter, err error) {
	w.Log.Error("cannot answer a request", "error", err)
	out.Header().Set("Retry-After", "5")
	refuse(out, http.StatusServiceUnavailable, "the watcher's store is failing: try again later")
}

// parseJob passes over other members, since a workflow may send all that it has.
func parseJob(text []byte) (hash common.Hash, chainID uint64, err error) {
	var body struct {
		TxHash  string         `json:"tx_hash"`
		ChainID jsontext.Value `json:"chain_id"`
	}
	if json.Unmarshal(text, &body) != nil {
		return hash, 0, errors.New(`the body is one JSON object, such as {"tx_hash":"0x…"}`)
	}
	hash, chainID, ok := chains.ParseTx(body.TxHash)
	if !ok || hash == (common.Hash{}) {
		return hash, 0, errors.New(`"tx_hash" is 0x and 64 hex digits, or the transaction's link on an explorer`)
	}
	if named := strings.Trim(string(body.ChainID), `"`); named != "" && named != "null" {
		if chainID, err = chains.ParseID(named); err != nil {
			return hash, 0, fmt.Errorf(`"chain_id": %w`, err)
		}
	}
	return hash, chainID, nil
}

func (w *Watcher) postJob(out http.ResponseWriter, r *http.Request) {
	text, err := io.ReadAll(http.MaxBytesReader(out, r.Body, maxBody))
	if errors.As(err, new(*http.MaxBytesError)) {
		refuse(out, http.StatusRequestEntityTooLarge, fmt.Sprintf("a body is at most %d KiB", maxBody>>10))
		return
	}
	hash, chainID, err := parseJob(text)
	if err != nil {
		refuse(out, http.StatusBadRequest, err.Error())
		return
	}
	switch state, err := w.store.Ask(hash, chainID, time.Now(), maxAsked); {
	case errors.Is(err, store.ErrQueueFull):
		out.Header().Set("Retry-After", "10")
		refuse(out, http.StatusTooManyRequests, fmt.Sprintf("%d jobs are waiting already: post this one again later", maxAsked))
	case err != nil:
		w.storeFailed(out, err)
	default:
		w.queued.ring()
		out.Header().Set("Location", "/investigations/"+hash.Hex())
		reply(out, http.StatusAccepted, map[string]any{"version": report.Version, "txHash": hash, "status": state})
	}
}

func (w *Watcher) getInvestigation(out http.ResponseWriter, r *http.Request) {
	var hash common.Hash
	if hash.UnmarshalText([]byte(r.PathValue("hash"))) != nil {
		refuse(out, http.StatusBadRequest, "a transaction's hash is 0x and 64 hex digits")
		return
	}
	j, err := w.store.Job(hash)
	if err != nil {
		w.storeFailed(out, err)
		return
	}
	// A console may have investigated one that never was a job.
	var chains []uint64
	for _, ep := range w.engine.Snapshot().Endpoints {
		chains = append(chains, ep.ChainID)
	}
	if j != nil {
		standing := struct {
			Version  int            `json:"version"`
			TxHash   common.Hash    `json:"txHash"`
			Status   store.JobState `json:"status"`
			Attempts int            `json:"attempts"`
			Error    string         `json:"error,omitzero"`
		}{report.Version, hash, j.State, j.Attempts, j.Error}
		switch chains = []uint64{j.ChainID}; j.State {
		case store.Queued:
			out.Header().Set("Retry-After", "1")
			reply(out, http.StatusAccepted, standing)
			return
		case store.Failed:
			reply(out, http.StatusUnprocessableEntity, standing)
			return
		}
	}
	for _, chainID := range chains {
		if found, err := w.store.Investigation(losses.Key{ChainID: chainID, TxHash: hash}); err != nil {
			w.storeFailed(out, err)
			return
		} else if found != nil {
			reply(out, http.StatusOK, found)
			return
		}
	}
	refuse(out, http.StatusNotFound, "it has not been investigated, or was only a payment: post it to /webhook/investigate")
}

// getHealth needs no token, so it names nothing.
func (w *Watcher) getHealth(out http.ResponseWriter, _ *http.Request) {
	w.mu.Lock()
	status, code, word := w.status, http.StatusOK, "ok"
	if w.problems[writing] != "" {
		code, word = http.StatusServiceUnavailable, "failing"
	} else if len(w.problems) > 0 {
		word = "degraded"
	}
	w.mu.Unlock()
	reply(out, code, map[string]any{"version": report.Version, "status": word, "lag": status.Lag})
}
