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
		if testkit.Must(t, err); fmt.Sprint(got) != want {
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

func TestANoticeIsNewsOnlyIfItChangesWhatIsNoted(t *testing.T) {
	s := open(t, t.TempDir())
	var got string
	for _, n := range []Notice{{Key: "k", Value: "up", After: "down"}, {Key: "k", Value: "down"}, {Key: "k", Value: "down"}, {Key: "k", Value: "up", After: "down"}, {}, {}} {
		n.Events = []Event{{Kind: "alert", Data: []byte("{}")}}
		news, err := s.Notify([]Notice{n})
		testkit.Must(t, err)
		got += fmt.Sprint(len(news))
	}
	if got != "010111" {
		t.Errorf("the notices gave %s events", got)
	}
}
