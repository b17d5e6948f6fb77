package store

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/testkit"
)

func TestJobsAreQueuedOnceForTheSameTerms(t *testing.T) {
	s, now := open(t, t.TempDir()), time.Now()
	due := func(want string) []Job {
		t.Helper()
		jobs, err := s.DueJobs(now, 9)
		var got []int
		for _, j := range jobs {
			got = append(got, int(j.TxHash[0]))
		}
		testkit.Must(t, err)
		if fmt.Sprint(got) != want {
			t.Fatalf("%v are due, want %s", got, want)
		}
		return jobs
	}
	ask := func(n byte, want JobState, wantErr error) {
		t.Helper()
		if state, err := s.Ask(common.Hash{n}, 0, now, 2); !errors.Is(err, wantErr) || (err == nil && state != want) {
			t.Fatalf("asking for %d gives %s, %v", n, state, err)
		}
	}
	found := []Job{{TxHash: common.Hash{1}, ChainID: 1, Terms: "a"}, {TxHash: common.Hash{2}, ChainID: 1, Terms: "a"}}
	testkit.Must(t, s.Enqueue(found, now))
	ask(3, Queued, nil)
	ask(4, Queued, nil)
	ask(3, Queued, nil)
	ask(5, "", ErrQueueFull)
	jobs := due("[3 4 2 1]")
	for i, state := range []JobState{Done, Failed, Skipped, Done} {
		jobs[i].State = state
		testkit.Must(t, s.UpdateJob(jobs[i]))
	}
	testkit.Must(t, s.Enqueue(found, now))
	ask(3, Done, nil)
	due("[]")

	ask(4, Queued, nil)
	ask(2, Queued, nil)
	found[0].Terms = "moved by a reorg"
	testkit.Must(t, errors.Join(s.Enqueue(found, now), s.UpdateJob(jobs[3])))
	if again := due("[2 4 1]"); again[0].ChainID != 1 {
		t.Errorf("asking forgot the chain: %+v", again[0])
	}
}

func TestWhatQueuesAJobAnew(t *testing.T) {
	s, now := open(t, t.TempDir()), time.Now()
	asking := func(chainID uint64) func(Job) error {
		return func(j Job) error { _, err := s.Ask(j.TxHash, chainID, now, 99); return err }
	}
	finding := func(j Job) error { return s.Enqueue([]Job{j}, now) }
	for i, c := range []struct {
		name      string
		was       Job
		again     func(Job) error
		anew      bool
		wantChain uint64
	}{
		{
			"a failed trade, found again",
			Job{Terms: "a", State: Failed, Failures: 300, UnknownSince: now}, finding, true, 1,
		},
		{"logs alone, found again", Job{Terms: "a", State: Done, Unreplayed: 3}, finding, false, 1},
		{"logs alone, asked for again", Job{State: Done, Unreplayed: 3}, asking(0), true, 1},
		{"a replay, asked for again", Job{State: Done}, asking(2), false, 1},
		{"a repeat", Job{State: Queued, UnknownSince: now}, asking(1), false, 1},
		{"a corrected chain", Job{State: Queued, UnknownSince: now}, asking(2), true, 2},
		{"a chain taken back", Job{State: Queued}, asking(0), true, 0},
	} {
		was, add := c.was, asking(1)
		was.TxHash, was.ChainID, was.Attempts = (common.Hash{byte(i)}), 1, 3
		if was.Terms != "" {
			add = finding
		}
		testkit.Must(t, errors.Join(add(was), s.UpdateJob(was), c.again(was)))
		j, err := s.Job(was.TxHash)
		testkit.Must(t, err)
		fresh := j.State == Queued && j.Attempts+j.Failures+j.Unreplayed == 0 && j.UnknownSince.IsZero()
		kept := j.State == was.State && j.Unreplayed == was.Unreplayed &&
			j.UnknownSince.UnixMilli() == was.UnknownSince.UnixMilli()
		if j.ChainID != c.wantChain || (c.anew && !fresh) || (!c.anew && (fresh || !kept)) {
			t.Errorf("%s: %+v", c.name, j)
		}
	}
}

func TestANoticeIsNewsOnlyIfItChangesWhatIsNoted(t *testing.T) {
	s := open(t, t.TempDir())
	var got string
	for _, n := range []Notice{
		{Key: "k", Value: "up", After: "down"}, {Key: "k", Value: "down"}, {Key: "k", Value: "down"},
		{Key: "k", Value: "up", After: "down"}, {}, {},
	} {
		n.Events = []Event{{Kind: "alert", Data: []byte("{}")}}
		news, err := s.Notify([]Notice{n})
		testkit.Must(t, err)
		got += fmt.Sprint(len(news))
	}
	if got != "010111" {
		t.Errorf("the notices gave %s events", got)
	}
}
