package ledger

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"pgregory.net/rapid"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/hub/hubtest"
	"github.com/reckon/reckon/internal/testkit"
)

func open(t *testing.T, db string) *Ledger {
	l, err := Open(t.Context(), db)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, l.Close()) })
	return l
}

func post(t *testing.T, l *Ledger, signed ...flight.Batch) []hub.Taken {
	var batches []hub.Batch
	for _, b := range signed {
		batches = append(batches, hub.Batch{BatchID: b.ID(), Batch: b, Received: time.Now()})
	}
	taken, err := l.Append(t.Context(), batches)
	testkit.Must(t, err)
	return taken
}

// paged reads a whole list a few at a time.
func paged[T any](t *testing.T, limit int, read func(Window) (hub.Page[T], error)) (items []T) {
	for w := (Window{Limit: limit}); ; {
		p, err := read(w)
		testkit.Must(t, err)
		items, w.After = append(items, p.Items...), p.Next
		if p.Next == "" {
			return items
		}
	}
}

func TestAnyOrderOfPostsGivesTheSameGapsAndConflicts(t *testing.T) {
	hubtest.OnEach(t, func(t *testing.T, db string) {
		l, runs := open(t, db), 0
		testkit.Check(t, 60, func(r *rapid.T) {
			runs++
			agent, competing, added := stage.NewWallet(fmt.Sprint("agent", runs)), map[uint64]map[byte]bool{}, 0
			for range rapid.IntRange(1, 6).Draw(r, "requests") {
				var request []flight.Batch
				for range rapid.IntRange(1, 5).Draw(r, "batches") {
					index := rapid.Uint64Range(0, 12).Draw(r, "index")
					variant := rapid.SampledFrom([]byte{0, 0, 0, 0, 1, 2}).Draw(r, "variant")
					if competing[index] == nil {
						competing[index] = map[byte]bool{}
					}
					competing[index][variant], request = true, append(request, hubtest.Competing(agent, index, variant))
				}
				for _, taken := range post(t, l, request...) {
					if taken.New {
						added++
					}
				}
			}
			want := hub.Standing{Address: agent.Address}
			for index, variants := range competing {
				want.NextIndex, want.Counts.Batches = max(want.NextIndex,
					index+1), want.Counts.Batches+uint64(len(variants))
			}
			var gaps []hub.Gap
			for index := range want.NextIndex {
				if last := len(gaps) - 1; competing[index] == nil && last >= 0 && gaps[last].Last == index-1 {
					gaps[last].Last++
				} else if competing[index] == nil {
					gaps = append(gaps, hub.Gap{First: index, Last: index})
				}
			}
			want.Steps, want.Counts.Missing, want.Counts.Equivocations = 10*want.NextIndex, want.NextIndex-
				uint64(len(competing)), want.Counts.Batches-uint64(len(competing))
			if got, err := l.Standing(t.Context(), agent.Address); got != want || err != nil ||
				uint64(added) != want.Counts.Batches {
				r.Fatalf("%d were new, and the standing is %+v (%v), want %+v", added, got, err, want)
			}
			if got := paged(t, 2, func(w Window) (hub.Page[hub.Gap], error) {
				return l.Gaps(t.Context(), agent.Address, w)
			}); !slices.Equal(got, gaps) {
				r.Fatalf("the gaps are %v, want %v", got, gaps)
			}
			batches := paged(t, 2,
				func(w Window) (hub.Page[hub.Batch], error) { return l.Batches(t.Context(), agent.Address, w) })
			conflicts := paged(t, 2, func(w Window) (hub.Page[*flight.Evidence], error) {
				return l.Conflicts(t.Context(), agent.Address, w)
			})
			if len(batches) != added || uint64(len(conflicts)) != want.Counts.Equivocations ||
				slices.ContainsFunc(batches, func(b hub.Batch) bool { return b.Verify() != nil }) ||
				slices.ContainsFunc(conflicts, func(e *flight.Evidence) bool {
					return !flight.Verify(e).Valid || e.Fault != flight.Equivocation
				}) {
				r.Fatalf("it lists %+v and %+v", batches, conflicts)
			}
		})
		agents := paged(t, 7, func(w Window) (hub.Page[hub.Standing], error) { return l.Agents(t.Context(), w) })
		if len(agents) != runs {
			t.Errorf("%d agents are listed, of %d", len(agents), runs)
		}
	})
}

func TestBatchesThatDoNotFitTheirNeighbours(t *testing.T) {
	hubtest.OnEach(t, func(t *testing.T, db string) {
		l := open(t, db)
		for name, c := range map[string]struct {
			index  uint64
			change func(*flight.Header)
			want   string
		}{
			"rewound":  {2, func(h *flight.Header) { h.FirstSeq = 15 }, "overlap"},
			"unlinked": {2, func(h *flight.Header) { h.PrevHead[31] = 1 }, "broken-link"},
			"at both ends": {
				2, func(h *flight.Header) { h.PrevHead[31], h.Head[31] = 1, 1 }, "broken-link broken-link",
			},
			"no beginning": {0, func(h *flight.Header) { h.FirstSeq = 1 }, "broken-link"},
		} {
			for _, order := range [][]uint64{{0, 1, 2, 3}, {3, 2, 1, 0}, {1, 3, 0, 2}} {
				agent := stage.NewWallet(fmt.Sprint(name, order))
				for _, index := range slices.Concat(order, order) {
					h := hubtest.Header(agent, index)
					if index == c.index {
						c.change(&h)
					}
					post(t, l, hubtest.Sign(agent, h))
				}
				var faults []string
				for _, e := range paged(t, 9, func(w Window) (hub.Page[*flight.Evidence], error) {
					return l.Conflicts(t.Context(), agent.Address, w)
				}) {
					if flight.Verify(e).Valid {
						faults = append(faults, string(e.Fault))
					}
				}
				if got := strings.Join(faults, " "); got != c.want {
					t.Errorf("%s, posted as %v: %q, want %q", name, order, got, c.want)
				}
			}
		}
	})
}

func TestEveryBatchOfAnEpochHasItsPath(t *testing.T) {
	hubtest.OnEach(t, func(t *testing.T, db string) {
		l, agent, ctx := open(t, db), stage.NewWallet("agent"), t.Context()
		var next uint64
		for _, size := range []uint64{1, 2, tileSize, tileSize + 1, 3*tileSize - 1, 5*tileSize + 3} {
			var batches []flight.Batch
			for range size {
				batches, next = append(batches, hubtest.Batch(agent, next)), next+1
			}
			post(t, l, batches...)
			testkit.Must(t, errors.Join(l.Cut(ctx), l.Cut(ctx)))
			e, err := l.Unfinished(ctx)
			testkit.Must(t, err)
			if _, waiting, err := l.Totals(ctx); e.Size != size || waiting != size || err != nil {
				t.Fatalf("the epoch has %d of %d, and %d wait (%v)", e.Size, size, waiting, err)
			}
			e.Anchor = &flight.Anchor{FirstBatch: e.First, Receipt: flight.Receipt{
				Attestation: flight.Epoch{Root: e.Root, Size: size, ChainID: 1}.Attestation(common.Address{1}, 1),
			}}
			testkit.Must(t, l.Save(ctx, e))
		}
		post(t, l, hubtest.Batch(agent, next))
		for _, b := range paged(t,
			100, func(w Window) (hub.Page[hub.Batch], error) { return l.Batches(ctx, agent.Address, w) }) {
			if (b.Anchor == nil) != (b.Index == next) || (b.Anchor != nil && b.Anchor.Verify(b.BatchID) != nil) {
				t.Fatalf("batch %d has the anchor %+v", b.Index, b.Anchor)
			}
		}
		anchors := paged(t, 4, func(w Window) (hub.Page[flight.Anchor], error) { return l.Anchors(ctx, w) })
		if len(anchors) != 6 || anchors[5].FirstBatch != 0 {
			t.Errorf("the anchors are %+v", anchors)
		}
	})
}

func TestHubsThatShareADatabase(t *testing.T) {
	hubtest.OnEach(t, func(t *testing.T, db string) {
		ctx, agent, now := t.Context(), stage.NewWallet("agent"), time.Now()
		var hubs [4]*Ledger
		var group sync.WaitGroup
		for i := range hubs {
			group.Go(func() {
				hubs[i] = open(t, db)
				for index := range uint64(20) {
					post(t, hubs[i], hubtest.Batch(agent, index))
				}
				testkit.Must(t, hubs[i].Cut(ctx))
			})
		}
		group.Wait()
		a, b := hubs[0], hubs[1]
		mine, errMine := a.Unfinished(ctx)
		theirs, errTheirs := b.Unfinished(ctx)
		testkit.Must(t, errors.Join(errMine, errTheirs))
		if batches, _, _ := a.Totals(ctx); batches != 20 || mine.Size != 20 || !reflect.DeepEqual(mine, theirs) {
			t.Fatalf("%d batches are held, in %+v and %+v", batches, mine, theirs)
		}
		mine.Journals["eas"], theirs.Journals["eas"] = []byte("1"), []byte("2")
		if first, second := a.Save(ctx, mine), b.Save(ctx, theirs); first != nil || !errors.Is(second, ErrOvertaken) {
			t.Errorf("two hubs save a transaction for one epoch: %v, %v", first, second)
		}

		var held []bool
		for _, try := range []struct {
			holder string
			at     time.Duration
		}{{"a", 0}, {"b", 3}, {"a", 3}, {"b", 6}, {"b", 7}, {"a", 8}} {
			has, err := a.Lease(ctx, try.holder, now.Add(try.at*time.Second), now.Add((try.at+4)*time.Second))
			testkit.Must(t, err)
			held = append(held, has)
		}
		if !slices.Equal(held, []bool{true, false, true, false, true, false}) {
			t.Errorf("the lease went %v", held)
		}

		testkit.Must(t, a.exec(ctx, "INSERT INTO hub_format VALUES (99)"))
		if _, err := Open(ctx, db); err == nil || !strings.Contains(err.Error(), "upgrade reckon") {
			t.Errorf("a newer format opens with %v", err)
		}
	})
}

func TestAVerdictIsOfWhatWasOpenWhenItWasReached(t *testing.T) {
	hubtest.OnEach(t, func(t *testing.T, db string) {
		l, ctx, now := open(t, db), t.Context(), time.Now()
		log := hubtest.Log(t, stage.NewWallet("agent"),
			flight.Entry{Clear: flight.Clear{Name: "nul \x00"}, Claim: []byte(`"paid"`), Args: []byte("1")})
		publish := func(fields ...flight.Field) {
			d, err := log.Disclose(0, fields...)
			testkit.Must(t, err)
			_, err = l.Publish(ctx, *d, now)
			testkit.Must(t, err)
		}
		take := func(want int) []Case {
			t.Helper()
			cases, err := l.TakeCases(ctx, now, now.Add(time.Minute), 9)
			if err != nil || len(cases) != want {
				t.Fatalf("%d cases are due (%v), want %d", len(cases), err, want)
			}
			return cases
		}
		settle := func(c Case, j *flight.Judgement, want flight.Verdict) {
			t.Helper()
			testkit.Must(t, l.Settle(ctx, c, j, now))
			p, err := l.Proofs(ctx, log.Agent(), Window{Limit: 1})
			if err != nil || p.Items[0].Verdict != want || p.Items[0].Name != "nul \x00" {
				t.Fatalf("it lists %+v (%v), want %s", p.Items, err, want)
			}
		}
		publish()
		stale := take(1)[0]
		take(0)
		settle(stale, &flight.Judgement{Verdict: flight.Unverifiable, Reason: "\x00"}, flight.Unverifiable)
		publish(flight.Claim)
		settle(stale, &flight.Judgement{Verdict: flight.Unverifiable}, hub.Unchecked)
		settle(take(1)[0], &flight.Judgement{Verdict: flight.Confirmed}, flight.Confirmed)
		publish(flight.Args)
		settle(take(1)[0], nil, flight.Confirmed)
	})
}

func TestNoErrorShowsThePassword(t *testing.T) {
	for _, db := range []string{
		"postgres://u:se%zzcret@[::1/db", "mysql://u:secret@127.0.0.1/db", "host=127.0.0.1 password=secret",
		"postgres://u:secret@/db?host=" + t.TempDir(),
	} {
		if _, err := Open(t.Context(), db); err == nil || strings.Contains(err.Error(), "cret") {
			t.Errorf("%s opens with %v", db, err)
		}
	}
}
