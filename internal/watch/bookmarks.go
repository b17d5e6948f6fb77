package watch

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
)

// bookmarks keep the watcher's place on each chain, so that a restart misses nothing.
type bookmarks struct{ store *store.Store }

// begin notes that these records and agents are watched, and returns when the store first was.
func (b bookmarks) begin(sources []string, agents []common.Address, now time.Time) (time.Time, error) {
	subjects := slices.Clone(sources)
	for _, agent := range agents {
		subjects = append(subjects, show.Hex(agent))
	}
	for _, subject := range subjects {
		if _, err := b.store.WatchedSince(subject, now); err != nil {
			return time.Time{}, err
		}
	}
	return b.store.WatchedSince("", now)
}

// Bookmark implements sweep.Bookmarks. A new one starts where the chain was when the agent was first watched.
func (b bookmarks) Bookmark(ctx context.Context, s *gather.Session, agent common.Address) (uint64, error) {
	stored, err := b.store.Bookmark(s.Instance, agent)
	if err != nil {
		return 0, err
	}
	if stored != nil {
		return *stored, nil
	}
	since, err := b.store.WatchedSince(show.Hex(agent), time.Now())
	if err != nil {
		return 0, err
	}
	block, _, err := s.BlockAt(ctx, since)
	if err != nil {
		return 0, err
	}
	return block, b.store.SetBookmark(s.Instance, agent, block)
}

// advance never moves one back.
func (b bookmarks) advance(marks []engine.Bookmark) error {
	for _, mark := range marks {
		old, err := b.store.Bookmark(mark.Instance, mark.Agent)
		if err == nil && old != nil && mark.Block > *old {
			err = b.store.SetBookmark(mark.Instance, mark.Agent, mark.Block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
