package watch

import (
	"crypto/rand"
	"log/slog"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/watch/alert"
)

// The kinds of event that only streams have.
const (
	verdictEvent  = "verdict"
	startedEvent  = "started"
	stepEvent     = "step"
	finishedEvent = "investigation"
	failedEvent   = "failed"
)

// maxTitle and maxText bound what an alert quotes.
const maxTitle, maxText = 200, 1000

func (w *Watcher) event(kind string, v any) store.Event {
	data, err := safetext.Marshal(v)
	if err != nil {
		w.Log.Error("cannot write an event", "kind", kind, "error", err)
		data = []byte("{}")
	}
	return store.Event{Kind: kind, Data: data, Send: w.courier.Takes(kind)}
}

// once is an alert that is raised only if it changes what is noted under a key.
func (w *Watcher) once(key, value string, a alert.Alert) store.Notice {
	a.ID, a.Time = rand.Text(), time.Now().UTC().Truncate(time.Second)
	a.Title, a.Text = safetext.Line(safetext.Clip(a.Title, maxTitle)), safetext.Line(safetext.Clip(a.Text, maxText))
	return store.Notice{Key: key, Value: value, Events: []store.Event{w.event(alert.Event, a)}}
}

// tell reports whether the notices are now on disk.
func (w *Watcher) tell(notices ...store.Notice) bool {
	if len(notices) == 0 {
		return true
	}
	news, err := w.store.Notify(notices)
	w.report(writing, err)
	for _, e := range news {
		var a alert.Alert
		if e.Kind == alert.Event && json.Unmarshal(e.Data, &a) == nil {
			w.metrics.alerts.WithLabelValues(string(a.Kind)).Inc()
			w.Log.Warn("alert", "kind", a.Kind, "title", a.Title, "text", a.Text, txAttr(a.TxHash), "id", a.ID)
		}
	}
	if len(news) > 0 {
		w.spoke.ring()
	}
	return err == nil
}

// txAttr is left out of a log's line for a zero hash.
func txAttr(hash common.Hash) slog.Attr {
	if hash == (common.Hash{}) {
		return slog.Attr{}
	}
	return slog.String("tx", hash.Hex())
}
