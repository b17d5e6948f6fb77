package flight

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"

	"github.com/ethereum/go-ethereum/common"
)

// The files of a log's folder.
const (
	identityFile  = "log.json"
	stepsFile     = "steps.jsonl"
	batchesFile   = "batches.jsonl"
	anchorsFile   = "anchors.jsonl"
	disclosedFile = "disclosed.jsonl"
	pledgeFile    = "pledge.json"
	requestFile   = "flush.request"
	writerLock    = "writer.lock"
	anchorLock    = "anchor.lock"
)

const logFormat = "reckon-flight-log"

type identity struct {
	Format  string         `json:"format"`
	Version int            `json:"version"`
	Agent   common.Address `json:"agent"`
}

// ErrNoLog is returned for a folder that holds no log.
var ErrNoLog = errors.New("there is no flight log")

// A Log is a log's folder. It needs no key, and may be used while a [Writer] is recording.
type Log struct {
	dir   string
	agent common.Address
}

// Open opens an existing log. One in a newer format is refused untouched.
func Open(dir string) (*Log, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	var id identity
	switch found, err := readValue(filepath.Join(dir, identityFile), &id); {
	case err != nil:
		return nil, err
	case !found || id.Format != logFormat:
		return nil, fmt.Errorf("%w in %s", ErrNoLog, dir)
	case id.Version != Version:
		return nil, fmt.Errorf("the log in %s has format %d, and this version knows only %d: upgrade reckon",
			dir, id.Version, Version)
	}
	return &Log{dir, id.Agent}, nil
}

// Dir is the folder's absolute path.
func (l *Log) Dir() string { return l.dir }

// Agent is the address of the key that signs the log.
func (l *Log) Agent() common.Address { return l.agent }

func (l *Log) path(name string) string { return filepath.Join(l.dir, name) }

// Revision changes whenever the log does. It is cheap enough to poll.
func (l *Log) Revision() string {
	var stamp []byte
	for _, name := range []string{stepsFile, batchesFile, anchorsFile, disclosedFile} {
		if info, err := os.Stat(l.path(name)); err == nil {
			stamp = fmt.Appendf(stamp, "%s %d %d;", name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return string(stamp)
}

// Steps yields the steps from a seq on, as they are stored. It passes over a line
// that cannot be read, and checks no hash: [Log.Audit] reports both. An error ends it.
func (l *Log) Steps(from uint64) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		for line, err := range l.scan(stepsFile, before(from)) {
			if err != nil {
				yield(Step{}, err)
				return
			}
			if seq, ok := seqOf(line.Text); !ok || seq < from {
				continue
			}
			if s, err := parseStep(line.Text); err == nil && !yield(s, nil) {
				return
			}
		}
	}
}

func before(seq uint64) func(line []byte) bool {
	return func(line []byte) bool {
		n, ok := seqOf(line)
		return ok && n < seq
	}
}

// Step finds one step.
func (l *Log) Step(seq uint64) (Step, error) {
	for s, err := range l.Steps(seq) {
		if err != nil || s.Seq == seq {
			return s, err
		}
	}
	return Step{}, fmt.Errorf("the log has no step %d", seq)
}

// Batches lists the signed batches as they are stored, checking nothing.
func (l *Log) Batches() ([]Batch, error) { return readAll[Batch](l, batchesFile, nil) }

// Anchors lists the anchors, oldest first, checking nothing.
func (l *Log) Anchors() ([]Anchor, error) { return readAll[Anchor](l, anchorsFile, nil) }

// ErrDamaged is returned where going on would build on, or vouch for, an altered log. [Log.Audit] says more.
var ErrDamaged = errors.New("the flight log is damaged")

func (l *Log) damaged(how string) error { return fmt.Errorf("%w: in %s, %s", ErrDamaged, l.dir, how) }
