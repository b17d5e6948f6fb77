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
	const advice = "send the header Authorization: Bearer, with the watcher's RECKON_WEBHOOK_TOKEN"
	want := sha256.Sum256([]byte(w.Token))
	return func(out http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(token))
		if subtle.ConstantTimeCompare(got[:], want[:]) == 0 || !strings.EqualFold(scheme, "Bearer") {
			out.Header().Set("WWW-Authenticate", "Bearer")
			refuse(out, http.StatusUnauthorized, advice)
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

// parseJob ignores other fields, since a workflow may send all that it has.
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
	state, err := w.store.Ask(hash, chainID, time.Now(), maxAsked)
	switch {
	case errors.Is(err, store.ErrQueueFull):
		out.Header().Set("Retry-After", "10")
		why := fmt.Sprintf("%d jobs are waiting already: post this one again later", maxAsked)
		refuse(out, http.StatusTooManyRequests, why)
	case err != nil:
		w.storeFailed(out, err)
	default:
		w.newJob.ring()
		out.Header().Set("Location", "/investigations/"+hash.Hex())
		reply(out, http.StatusAccepted, map[string]any{"version": report.Version, "txHash": hash, "status": state})
	}
}

// A jobStatus is the reply about a job that has no report.
type jobStatus struct {
	Version  int            `json:"version"`
	TxHash   common.Hash    `json:"txHash"`
	Status   store.JobState `json:"status"`
	Attempts int            `json:"attempts"`
	Error    string         `json:"error,omitzero"`
}

func statusOf(j *store.Job) jobStatus {
	return jobStatus{Version: report.Version, TxHash: j.TxHash, Status: j.State, Attempts: j.Attempts, Error: j.Error}
}

func (w *Watcher) getInvestigation(out http.ResponseWriter, r *http.Request) {
	var hash common.Hash
	if hash.UnmarshalText([]byte(r.PathValue("hash"))) != nil {
		refuse(out, http.StatusBadRequest, "a transaction's hash is 0x and 64 hex digits")
		return
	}
	j, err := w.store.Job(hash)
	switch {
	case err != nil:
		w.storeFailed(out, err)
	case j == nil:
		// A console may have investigated it, on any of the chains.
		var chainIDs []uint64
		for _, ep := range w.engine.Snapshot().Endpoints {
			chainIDs = append(chainIDs, ep.ChainID)
		}
		w.replyWithReport(out, hash, chainIDs...)
	case j.State == store.Queued:
		out.Header().Set("Retry-After", "1")
		reply(out, http.StatusAccepted, statusOf(j))
	case j.State == store.Failed:
		reply(out, http.StatusUnprocessableEntity, statusOf(j))
	default:
		w.replyWithReport(out, hash, j.ChainID)
	}
}

func (w *Watcher) replyWithReport(out http.ResponseWriter, hash common.Hash, chainIDs ...uint64) {
	for _, chainID := range chainIDs {
		found, err := w.store.Investigation(losses.Key{ChainID: chainID, TxHash: hash})
		if err != nil {
			w.storeFailed(out, err)
			return
		}
		if found != nil {
			reply(out, http.StatusOK, found)
			return
		}
	}
	const why = "it has not been investigated, or was only a payment: post it to /webhook/investigate"
	refuse(out, http.StatusNotFound, why)
}

// getHealth needs no token, so it names no wallet, record or endpoint.
func (w *Watcher) getHealth(out http.ResponseWriter, _ *http.Request) {
	w.mu.Lock()
	lag := w.status.Lag
	cannotWrite := w.problems[storeWrites] != ""
	hasProblems := len(w.problems) > 0
	w.mu.Unlock()

	code, status := http.StatusOK, "ok"
	if cannotWrite {
		code, status = http.StatusServiceUnavailable, "failing"
	} else if hasProblems {
		status = "degraded"
	}
	reply(out, code, map[string]any{"version": report.Version, "status": status, "lag": lag})
}
