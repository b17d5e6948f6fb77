package watch

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/internal/watch/alert"
	"github.com/reckon/reckon/reconcile"
)

func newWatcher(t *testing.T) *Watcher {
	s, err := store.Open(t.TempDir())
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, s.Close()) })
	w, err := New(engine.Options{
		Pool: &endpoints.Pool{}, Store: s, Policy: reconcile.Policy{Grace: reconcile.DefaultGrace},
	},
		Options{DownAfter: 2 * time.Minute, MaxAge: 10 * time.Minute, Log: slog.New(slog.DiscardHandler)})
	testkit.Must(t, err)
	return w
}

// alertsOf lists the kinds of those that it has raised.
func alertsOf(t *testing.T, w *Watcher) (kinds []string) {
	events, err := w.store.Events(0, 99)
	testkit.Must(t, err)
	for _, e := range events {
		if e.Kind == alert.Event {
			var a alert.Alert
			testkit.Must(t, json.Unmarshal(e.Data, &a))
			kinds = append(kinds, string(a.Kind))
		}
	}
	return kinds
}

// alertsOver looks at a snapshot each minute for half an hour.
func alertsOver(t *testing.T, at func(minute uint64) engine.Snapshot) string {
	w := newWatcher(t)
	o := newObserver(w)
	for minute := range uint64(30) {
		o.lookAtHealth(new(at(minute)), w.started.Add(time.Duration(minute)*time.Minute))
	}
	return strings.Join(alertsOf(t, w), " ")
}

func TestWhatKeepsTheWatcherFromSeeingIsToldOnce(t *testing.T) {
	serving := func(chainID, head uint64, down bool) engine.Snapshot {
		why := map[bool]string{true: "connection refused"}[down]
		return engine.Snapshot{
			Endpoints: []endpoints.Status{{Name: "node", ChainID: chainID, Head: head, Up: !down, Error: why}},
			Sweeps:    []sweep.Coverage{{Key: sweep.Key{ChainID: chainID}, Error: why}},
		}
	}
	for name, c := range map[string]struct {
		at   func(minute uint64) engine.Snapshot
		want string
	}{
		"blips": {func(m uint64) engine.Snapshot { return serving(1, m, m%3 > 0) }, ""},
		"two outages": {
			func(m uint64) engine.Snapshot { return serving(1, m, m%15 < 5) }, "down recovered down recovered",
		},
		"a stalled node":   {func(m uint64) engine.Snapshot { return serving(1, m/20, false) }, "down recovered"},
		"an idle dev node": {func(uint64) engine.Snapshot { return serving(1337, 1, false) }, ""},
		"a failing sweep": {func(m uint64) engine.Snapshot {
			s := serving(1, m, false)
			s.Sweeps[0].Error = "logs are refused"
			return s
		}, "down"},
		"a growing gap": {func(m uint64) engine.Snapshot {
			s := serving(1, m, false)
			s.Sweeps[0].Gaps = []gather.Gap{{Span: chains.Span{To: m}}}
			return s
		}, "problem"},
		"a record that comes late": {func(m uint64) engine.Snapshot {
			s := engine.Snapshot{Sources: []string{"r"}, Latest: map[string]time.Time{"r": time.Now().Add(time.Hour)}}
			if m < 5 {
				s.Awaited = s.Sources
			}
			return s
		}, "down recovered"},
		"two silences": {func(m uint64) engine.Snapshot {
			return engine.Snapshot{Sources: []string{"r"}, Latest: map[string]time.Time{"r": time.Unix(int64(m/15), 0)}}
		}, "silent silent"},
	} {
		if got := alertsOver(t, c.at); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
