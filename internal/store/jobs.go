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
	Revision int64
	State    JobState
	Attempts int
	// Failures counts the attempts that gave no report while the endpoints were up.
	Failures int
	// Unreplayed counts those whose replay lacked state. A full replay resets it.
	Unreplayed int
	// UnknownSince is zero unless every attempt since then was told that there is no such transaction.
	UnknownSince, Due time.Time
	Error             string
}

// ErrQueueFull is returned by Ask.
var ErrQueueFull = errors.New("the queue is full")

const (
	// upsertJob queues a job, or queues it again. Each caller adds to the SET clause.
	upsertJob = `INSERT INTO jobs (tx_hash, chain_id, asked, terms, due, revision, state, attempts, error)
		VALUES (?,?,?,?,?,0,'queued',0,'')
		ON CONFLICT (tx_hash) DO UPDATE SET
			chain_id = excluded.chain_id, due = excluded.due, revision = revision + 1, state = 'queued',
			attempts = 0, failures = 0, unreplayed = 0, unknown_since = NULL, error = ''`
	upsertFoundJob = upsertJob + ", terms = excluded.terms WHERE terms <> excluded.terms OR state = 'failed'"
	upsertAskedJob = upsertJob + ", asked = 1"
)

// Enqueue adds jobs that the watcher found. A known job with the same terms is left alone, unless it failed.
func (s *Store) Enqueue(jobs []Job, now time.Time) error {
	return s.write(func(tx *sql.Tx) error {
		for _, j := range jobs {
			_, err := tx.Exec(upsertFoundJob, j.TxHash[:], int64(j.ChainID), false, j.Terms, now.UnixMilli())
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Ask adds a job for a webhook, unless it is already queued or fully replayed. It fails if limit such jobs
// are waiting. Until the transaction has been found, the latest request decides its chain.
func (s *Store) Ask(hash common.Hash, chainID uint64, now time.Time, limit int) (state JobState, err error) {
	const (
		findJob      = "SELECT chain_id, asked, terms, state, unreplayed FROM jobs WHERE tx_hash = ?"
		countWaiting = "SELECT count(*) FROM jobs WHERE state = 'queued' AND asked = 1"
	)
	err = s.write(func(tx *sql.Tx) error {
		var j Job
		err := tx.QueryRow(findJob, hash[:]).Scan(&j.ChainID, &j.Asked, &j.Terms, &j.State, &j.Unreplayed)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		state = j.State
		if wasFound := j.Terms != "" || j.State == Done || j.Unreplayed > 0; wasFound {
			chainID = j.ChainID
		}
		isWaiting := j.State == Queued && j.Asked
		isReplayed := j.State == Done && j.Unreplayed == 0
		if isReplayed || (isWaiting && chainID == j.ChainID) {
			return nil
		}
		var waiting int
		if err := tx.QueryRow(countWaiting).Scan(&waiting); err != nil {
			return err
		}
		if waiting >= limit && !isWaiting {
			return ErrQueueFull
		}
		state = Queued
		_, err = tx.Exec(upsertAskedJob, hash[:], int64(chainID), true, "", now.UnixMilli())
		return err
	})
	return state, err
}

func (s *Store) jobs(where string, args ...any) (jobs []Job, err error) {
	const columns = `tx_hash, chain_id, asked, terms, revision, state,
		attempts, failures, unreplayed, unknown_since, due, error`
	err = s.each("SELECT "+columns+" FROM jobs WHERE "+where, args, func(rows *sql.Rows) error {
		var j Job
		var unknownSince sql.NullInt64
		var due int64
		err := rows.Scan(&j.TxHash, &j.ChainID, &j.Asked, &j.Terms, &j.Revision, &j.State,
			&j.Attempts, &j.Failures, &j.Unreplayed, &unknownSince, &due, &j.Error)
		j.Due = time.UnixMilli(due)
		if unknownSince.Valid {
			j.UnknownSince = time.UnixMilli(unknownSince.Int64)
		}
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

// DueJobs puts first tries before retries. Within each, the webhook's jobs come oldest first,
// and then the watcher's own, newest first.
func (s *Store) DueJobs(now time.Time, limit int) ([]Job, error) {
	const order = "ORDER BY attempts > 0, asked DESC, iif(asked, number, -number)"
	return s.jobs("state = 'queued' AND due <= ? "+order+" LIMIT ?", now.UnixMilli(), limit)
}

// UpdateJob stores how an attempt ended, unless the job has been queued anew since it was read.
func (s *Store) UpdateJob(j Job) error {
	unknownSince := sql.NullInt64{Int64: j.UnknownSince.UnixMilli(), Valid: !j.UnknownSince.IsZero()}
	const update = `UPDATE jobs
		SET chain_id = ?, state = ?, attempts = ?, failures = ?, unreplayed = ?, unknown_since = ?, due = ?, error = ?
		WHERE tx_hash = ? AND revision = ?`
	return s.exec(update, int64(j.ChainID), j.State, j.Attempts, j.Failures, j.Unreplayed,
		unknownSince, j.Due.UnixMilli(), j.Error, j.TxHash[:], j.Revision)
}

// HurryJobs makes all that are waiting to be tried again due now.
func (s *Store) HurryJobs(now time.Time) error {
	return s.exec("UPDATE jobs SET due = ?1 WHERE state = 'queued' AND due > ?1", now.UnixMilli())
}

// Backlog counts the queued jobs, and what is in the outbox.
func (s *Store) Backlog() (jobs, outbox int, err error) {
	const query = "SELECT (SELECT count(*) FROM jobs WHERE state = 'queued'), (SELECT count(*) FROM outbox)"
	err = s.db.QueryRow(query).Scan(&jobs, &outbox)
	return jobs, outbox, err
}
