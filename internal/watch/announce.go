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

// alertOnce makes a notice of an alert. It is sent only if it changes the value that is stored under key.
func (w *Watcher) alertOnce(key, value string, a alert.Alert) store.Notice {
	a.ID = rand.Text()
	a.Time = time.Now().UTC().Truncate(time.Second)
	a.Title = safetext.Line(safetext.Clip(a.Title, maxTitle))
	a.Text = safetext.Line(safetext.Clip(a.Text, maxText))
	return store.Notice{Key: key, Value: value, Events: []store.Event{w.event(alert.Event, a)}}
}

// announce reports whether the notices are now on disk.
func (w *Watcher) announce(notices ...store.Notice) bool {
	if len(notices) == 0 {
		return true
	}
	news, err := w.store.Notify(notices)
	w.report(storeWrites, err)
	for _, e := range news {
		var a alert.Alert
		if e.Kind == alert.Event && json.Unmarshal(e.Data, &a) == nil {
			w.metrics.alerts.WithLabelValues(string(a.Kind)).Inc()
			w.Log.Warn("alert", "kind", a.Kind, "title", a.Title, "text", a.Text, txAttr(a.TxHash), "id", a.ID)
		}
	}
	if len(news) > 0 {
		w.newEvent.ring()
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
