package watch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

const (
	maxStreams = 64
	// keepAlive is shorter than the time for which proxies leave a silent connection open.
	keepAlive = 15 * time.Second
	// A reader that takes nothing for so long is dropped, and can resume.
	writePatience = 30 * time.Second
)

// streams serves events from the store, so a slow reader costs no memory. They end with stop.
func (w *Watcher) streams(stop context.Context) http.HandlerFunc {
	open := make(chan struct{}, maxStreams)
	return func(out http.ResponseWriter, r *http.Request) {
		select {
		case open <- struct{}{}:
			defer func() { <-open }()
		default:
			out.Header().Set("Retry-After", "10")
			refuse(out, http.StatusTooManyRequests, fmt.Sprintf("%d streams are open already", maxStreams))
			return
		}
		last, err := w.store.LastEvent()
		if err != nil {
			w.storeFailed(out, err)
			return
		}
		after, err := strconv.ParseInt(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"), fmt.Sprint(last)), 10, 64)
		if err != nil || after < 0 {
			refuse(out, http.StatusBadRequest, "Last-Event-ID is the id of an event, or 0 for all that are kept")
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(stop, cancel)()
		out.Header().Set("Content-Type", "text/event-stream")
		out.Header().Set("Cache-Control", "no-store")
		out.Header().Set("X-Accel-Buffering", "no")
		w.stream(ctx, out, after, last)
	}
}

func (w *Watcher) stream(ctx context.Context, out http.ResponseWriter, after, last int64) {
	control := http.NewResponseController(out)
	// A stream outlasts the server's limit on reading a request.
	if control.SetReadDeadline(time.Time{}) != nil {
		return
	}
	// The id lets a reader that has had no event yet resume from here.
	text := fmt.Sprintf("id: %d\n\n", after)
	if after > last {
		after, text = 0, "id: 0\nevent: gap\ndata: {\"reason\":\"that id is from another store\"}\n\n"
	}
	for ctx.Err() == nil {
		wake := w.spoke.next()
		events, err := w.store.Events(after, 200)
		for _, e := range events {
			if e.Number > after+1 {
				text += fmt.Sprintf("event: gap\ndata: {\"reason\":\"%d events are no longer kept\"}\n\n", e.Number-after-1)
			}
			after, text = e.Number, text+fmt.Sprintf("id: %d\nevent: %s\ndata: %s\n\n", e.Number, e.Kind, e.Data)
		}
		if err != nil || control.SetWriteDeadline(time.Now().Add(writePatience)) != nil {
			return
		}
		if _, err := io.WriteString(out, text); err != nil || control.Flush() != nil {
			return
		}
		if text = ""; len(events) == 0 {
			select {
			case <-wake:
			case <-time.After(keepAlive):
				text = ": still here\n\n"
			case <-ctx.Done():
			}
		}
	}
}
