package engine

import (
	"os"
	"time"

	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/reconcile/record"
)

// A Feed fills a record. The engine calls it from one goroutine.
type Feed interface {
	Held() *record.Record
	// ReadAll reads a source that is taken to be complete, and Poll what has arrived since the last call.
	ReadAll() error
	Poll(now time.Time) error
	Close() error
}

// OpenRecord opens a record file, or a flight log's folder. changed is as in logbook.Open.
func OpenRecord(path string, options record.Options, changed func()) (Feed, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return logbook.Open(path, !options.AgentGiven, changed)
	}
	return record.Open(path, options)
}

// Whole is a feed of a record that is already whole.
func Whole(r *record.Record) Feed { return fixed{r} }

type fixed struct{ *record.Record }

func (fixed) ReadAll() error       { return nil }
func (fixed) Poll(time.Time) error { return nil }
func (fixed) Close() error         { return nil }
