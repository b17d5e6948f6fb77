package flight

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gofrs/flock"

	"github.com/reckon/reckon/flight/internal/limit"
	"github.com/reckon/reckon/flight/internal/lines"
	"github.com/reckon/reckon/internal/app/wait"
)

// ErrNoRecorder is returned by [Log.AskToSeal] when no writer has the log open.
var ErrNoRecorder = errors.New("no recorder is running")

// AskToSeal has the process that is writing the log seal it, and returns the new
// batches once they hold every step that there is now. It needs no key.
func (l *Log) AskToSeal(ctx context.Context) ([]Batch, error) {
	end, err := l.end()
	if err != nil {
		return nil, err
	}
	for had := -1; ; {
		running, err := l.recording()
		if err != nil {
			return nil, err
		}
		batches, err := l.Batches()
		if had < 0 {
			had = len(batches)
		}
		switch n := len(batches); {
		case err != nil || end == 0 || (n > 0 && batches[n-1].LastSeq+1 >= end):
			return batches[min(had, n):], errors.Join(err, lines.Remove(l.path(requestFile)))
		case !running:
			return nil, errors.Join(ErrNoRecorder, lines.Remove(l.path(requestFile)))
		}
		if err := os.WriteFile(l.path(requestFile), nil, 0o600); err != nil {
			return nil, err
		}
		if !wait.For(ctx, lookEvery/2) {
			return nil, fmt.Errorf("the recorder has not sealed the log: %w", ctx.Err())
		}
	}
}

// end is the seq after the last step's.
func (l *Log) end() (end uint64, err error) {
	for line, err := range l.scan(stepsFile, before(limit.Number)) {
		if err != nil {
			return 0, err
		}
		if seq, ok := seqOf(line.Text); ok {
			end = seq + 1
		}
	}
	return end, nil
}

func (l *Log) recording() (bool, error) {
	lock := flock.New(l.path(writerLock), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, err
}
