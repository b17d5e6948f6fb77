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
	writeTimeout = 30 * time.Second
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
		resumeFrom := cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"), fmt.Sprint(last))
		after, err := strconv.ParseInt(resumeFrom, 10, 64)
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
		after = 0
		text = "id: 0\n" + gapEvent("that id is from another store")
	}
	for ctx.Err() == nil {
		wake := w.newEvent.next()
		events, err := w.store.Events(after, 200)
		for _, e := range events {
			if dropped := e.Number - after - 1; dropped > 0 {
				text += gapEvent(fmt.Sprintf("%d events are no longer kept", dropped))
			}
			text += fmt.Sprintf("id: %d\nevent: %s\ndata: %s\n\n", e.Number, e.Kind, e.Data)
			after = e.Number
		}
		if err != nil || control.SetWriteDeadline(time.Now().Add(writeTimeout)) != nil {
			return
		}
		if _, err := io.WriteString(out, text); err != nil || control.Flush() != nil {
			return
		}
		text = ""
		if len(events) == 0 {
			select {
			case <-wake:
			case <-time.After(keepAlive):
				text = ": still here\n\n"
			case <-ctx.Done():
			}
		}
	}
}

func gapEvent(reason string) string {
	return fmt.Sprintf("event: gap\ndata: {\"reason\":%q}\n\n", reason)
}
