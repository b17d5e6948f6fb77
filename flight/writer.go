package flight

import (
	"cmp"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/gofrs/flock"
)

// Options say how a [Writer] seals. The zero value seals only when asked.
type Options struct {
	// Scheme defaults to EIP712.
	Scheme Scheme
	// SealAfter seals each run of so many steps, and SealEvery whatever has waited so long.
	SealAfter int
	SealEvery time.Duration
	// OnSeal, if set, is given each new batch, or the failure that stopped the writer from sealing by itself.
	OnSeal func(Batch, error)
	// Keys, if set, is a folder outside the log in which each key's log and last batch
	// are noted. A second log for the key, or an old copy of its own, is then refused:
	// either would sign an index twice.
	Keys string
}

// ErrLocked is returned while another writer has the log.
var ErrLocked = errors.New("another recorder is writing the log")

var errClosed = errors.New("the writer is closed")

// A Writer appends to a log. It is safe for concurrent use. After a failure to
// write it refuses all else, and the log is mended when it is next opened.
type Writer struct {
	log     *Log
	key     *ecdsa.PrivateKey
	options Options
	lock    *flock.Flock

	steps, batches *os.File
	wake, closing  chan struct{}
	background     sync.WaitGroup
	closeOnce      func() error

	// Callers queue at syncing, so that one sync serves all who wrote before it.
	syncing, sealing sync.Mutex

	mu   sync.Mutex
	head common.Hash
	// next is the next step's seq, and durable the first that may not be on disk.
	next, durable uint64
	// unsealed is the hashes of the steps since the last batch, the oldest of which has waited since waiting.
	unsealed []common.Hash
	waiting  time.Time
	last     *Batch
	err      error
}

// OpenWriter opens a log to append to, creating it if need be. It finishes whatever a crash interrupted.
func OpenWriter(dir string, key *ecdsa.PrivateKey, options Options) (*Writer, error) {
	options.Scheme = cmp.Or(options.Scheme, EIP712)
	if _, err := options.Scheme.digest(Header{}); err != nil {
		return nil, err
	}
	if options.SealAfter < 0 || options.SealAfter > MaxBatch || options.SealEvery < 0 {
		const format = "a batch is sealed after at most %d steps, and neither that nor its time can be negative"
		return nil, fmt.Errorf(format, MaxBatch)
	}
	w := &Writer{
		key:     key,
		options: options,
		wake:    make(chan struct{}, 1),
		closing: make(chan struct{}),
		waiting: time.Now(),
	}
	if err := w.start(dir); err != nil {
		return nil, errors.Join(err, w.release())
	}
	w.closeOnce = sync.OnceValue(w.close)
	w.background.Go(w.sealWhenDue)
	return w, nil
}

// Log reads what is written.
func (w *Writer) Log() *Log { return w.log }

// Append records entries in order, and returns the first one's seq once all are on disk.
// If any is invalid, none is recorded.
func (w *Writer) Append(entries ...Entry) (first uint64, err error) {
	now := time.Now()
	steps, stubs := make([]Step, len(entries)), make([]Stub, len(entries))
	for i, e := range entries {
		if steps[i], err = e.draft(now); err != nil {
			return 0, err
		}
		stubs[i] = steps[i].stub()
	}
	if first, err = w.write(steps, stubs); err != nil {
		return 0, err
	}
	if err := w.syncTo(first + uint64(len(steps))); err != nil {
		return 0, err
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return first, nil
}

func (w *Writer) write(steps []Step, stubs []Stub) (first uint64, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return 0, w.err
	}
	if len(w.unsealed) == 0 {
		w.waiting = time.Now()
	}
	first = w.next
	var text []byte
	for i := range steps {
		s := &steps[i]
		stubs[i].Seq, stubs[i].Prev = w.next, w.head
		s.Seq = w.next
		s.Prev = w.head
		s.Hash = stubs[i].hash()
		text = append(s.appendLine(text), '\n')
		w.follow(s.Hash)
	}
	if _, err := w.steps.Write(text); err != nil {
		w.err = fmt.Errorf("cannot record step %d: %w", first, err)
	}
	return first, w.err
}

func (w *Writer) follow(hash common.Hash) {
	w.next++
	w.head = hash
	w.unsealed = append(w.unsealed, hash)
}

// syncTo returns once every step before end is on disk.
func (w *Writer) syncTo(end uint64) error {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	w.mu.Lock()
	written := w.next
	done := w.durable >= end
	err := w.err
	w.mu.Unlock()
	if done {
		return nil
	}
	if err != nil {
		return err
	}
	// A second sync after a failed one can succeed with the data lost, so there is none.
	if err := w.steps.Sync(); err != nil {
		return w.fail(fmt.Errorf("cannot put steps on disk: %w", err))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.durable = written
	return nil
}

func (w *Writer) fail(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = cmp.Or(w.err, err)
	return err
}

// Close releases the log, and returns any failure to write or to seal. Steps that
// do not fill a batch stay unsealed: call [Writer.Seal] first to seal them.
func (w *Writer) Close() error { return w.closeOnce() }

func (w *Writer) close() error {
	close(w.closing)
	w.background.Wait()
	w.sealing.Lock()
	defer w.sealing.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.err
	w.err = errClosed
	return errors.Join(err, w.release())
}

func (w *Writer) release() (err error) {
	for _, file := range []*os.File{w.steps, w.batches} {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	if w.lock != nil {
		err = errors.Join(err, w.lock.Close())
	}
	return err
}
