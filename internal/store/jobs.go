package store

import (
	"database/sql"
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// A JobState is how far an investigation has come.
type JobState string

// The states. Skipped is a plain payment that nobody asked about.
const (
	Queued  JobState = "queued"
	Done    JobState = "done"
	Skipped JobState = "skipped"
	Failed  JobState = "failed"
)

// A Job is a transaction for the watcher to investigate.
type Job struct {
	TxHash  common.Hash
	ChainID uint64
	// Asked is set if a webhook asked for it. Terms is empty unless the watcher found it.
	Asked bool
	Terms string
	// Revision counts the times that it has been queued anew.
	Revision    int64
	State       JobState
	Attempts    int
	Queued, Due time.Time
	Error       string
}

// ErrQueueFull is returned by Ask.
var ErrQueueFull = errors.New("the queue is full")

const requeue = "revision = revision + 1, state = 'queued', attempts = 0, queued = excluded.queued, due = excluded.due, error = ''"

// Enqueue adds jobs that the watcher found. One that it has had before, on the same terms, stays as it is.
func (s *Store) Enqueue(jobs []Job, now time.Time) error {
	return s.write(func(tx *sql.Tx) error {
		for _, j := range jobs {
			_, err := tx.Exec(`INSERT INTO jobs VALUES (NULL,?1,?2,0,?3,0,'queued',0,?4,?4,'')
				ON CONFLICT (tx_hash) DO UPDATE SET chain_id = excluded.chain_id, terms = excluded.terms, `+requeue+` WHERE terms <> excluded.terms`,
				j.TxHash[:], int64(j.ChainID), j.Terms, now.UnixMilli())
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Ask adds a job for a webhook, unless it is queued or done already, or so many that were asked for are waiting.
func (s *Store) Ask(hash common.Hash, chainID uint64, now time.Time, limit int) (state JobState, err error) {
	err = s.write(func(tx *sql.Tx) error {
		var asked bool
		var waiting int
		err := tx.QueryRow(`SELECT (SELECT count(*) FROM jobs WHERE state = 'queued' AND asked = 1), coalesce(max(state), ''), coalesce(max(asked), 0) FROM jobs WHERE tx_hash = ?`,
			hash[:]).Scan(&waiting, &state, &asked)
		if err != nil || state == Done || (state == Queued && asked) {
			return err
		} else if waiting >= limit {
			return ErrQueueFull
		}
		state = Queued
		_, err = tx.Exec(`INSERT INTO jobs VALUES (NULL,?1,?2,1,'',0,'queued',0,?3,?3,'')
			ON CONFLICT (tx_hash) DO UPDATE SET asked = 1, chain_id = iif(terms = '', excluded.chain_id, chain_id), `+requeue, hash[:], int64(chainID), now.UnixMilli())
		return err
	})
	return state, err
}

func (s *Store) jobs(where string, args ...any) (jobs []Job, err error) {
	err = s.each("SELECT tx_hash, chain_id, asked, terms, revision, state, attempts, queued, due, error FROM jobs WHERE "+where, args, func(rows *sql.Rows) error {
		var j Job
		var queued, due int64
		err := rows.Scan(&j.TxHash, &j.ChainID, &j.Asked, &j.Terms, &j.Revision, &j.State, &j.Attempts, &queued, &due, &j.Error)
		j.Queued, j.Due = time.UnixMilli(queued), time.UnixMilli(due)
		jobs = append(jobs, j)
		return err
	})
	return jobs, err
}

// Job returns nil if there is none for the transaction.
func (s *Store) Job(hash common.Hash) (*Job, error) {
	jobs, err := s.jobs("tx_hash = ?", hash[:])
	if len(jobs) == 0 {
		return nil, err
	}
	return &jobs[0], err
}

// DueJobs puts first tries before retries. Within each, what was asked for comes in order, and then the newest that were found.
func (s *Store) DueJobs(now time.Time, limit int) ([]Job, error) {
	return s.jobs("state = 'queued' AND due <= ? ORDER BY attempts > 0, asked DESC, iif(asked, number, -number) LIMIT ?", now.UnixMilli(), limit)
}

// UpdateJob stores how an attempt ended, unless the job has been queued anew since it was read.
func (s *Store) UpdateJob(j Job) error {
	return s.exec("UPDATE jobs SET chain_id = ?, state = ?, attempts = ?, due = ?, error = ? WHERE tx_hash = ? AND revision = ?",
		int64(j.ChainID), j.State, j.Attempts, j.Due.UnixMilli(), j.Error, j.TxHash[:], j.Revision)
}

// HurryJobs makes all that are waiting to be tried again due now.
func (s *Store) HurryJobs(now time.Time) error {
	return s.exec("UPDATE jobs SET due = ?1 WHERE state = 'queued' AND due > ?1", now.UnixMilli())
}

// Backlog counts the queued jobs, and what is in the outbox.
func (s *Store) Backlog() (jobs, outbox int, err error) {
	err = s.db.QueryRow("SELECT (SELECT count(*) FROM jobs WHERE state = 'queued'), (SELECT count(*) FROM outbox)").Scan(&jobs, &outbox)
	return jobs, outbox, err
}
