package flight

import (
	"fmt"
	"os"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight/internal/merkle"
)

// lookEvery is how often a writer looks at its clock, and for another process's request to seal.
const lookEvery = 100 * time.Millisecond

// Seal signs all the steps recorded so far, and returns the new batches: none if
// nothing was waiting, and several only beyond [MaxBatch].
func (w *Writer) Seal() ([]Batch, error) { return w.seal(MaxBatch, true) }

// seal makes batches of a size, and with rest a last one of whatever remains.
func (w *Writer) seal(size int, rest bool) (sealed []Batch, err error) {
	w.sealing.Lock()
	defer w.sealing.Unlock()
	w.mu.Lock()
	leaves, err := w.unsealed[:len(w.unsealed)-int(w.next-w.durable)], w.err
	w.mu.Unlock()
	for err == nil && (len(leaves) >= size || (rest && len(leaves) > 0)) {
		n := min(size, len(leaves))
		var b Batch
		if b, err = w.signAndStore(pledge{w.headerOf(leaves[:n]), w.options.Scheme}); err != nil {
			return sealed, w.fail(fmt.Errorf("cannot seal a batch: %w", err))
		}
		sealed = append(sealed, b)
		leaves = leaves[n:]
	}
	return sealed, err
}

// headerOf describes the next batch, if it held these steps.
func (w *Writer) headerOf(leaves []common.Hash) Header {
	h := Header{Agent: w.log.agent, Head: leaves[len(leaves)-1], Root: merkle.New(leaves).Root()}
	if w.last != nil {
		h.Index = w.last.Index + 1
		h.FirstSeq = w.last.LastSeq + 1
		h.PrevHead = w.last.Head
	}
	h.LastSeq = h.FirstSeq + uint64(len(leaves)) - 1
	return h
}

// signAndStore signs nothing until the header is on disk. After a crash at any
// point, the next writer can therefore sign only the same header for this index.
func (w *Writer) signAndStore(p pledge) (Batch, error) {
	if err := writeValue(w.log.path(pledgeFile), p); err != nil {
		return Batch{}, err
	}
	if err := w.noteKey(&p); err != nil {
		return Batch{}, err
	}
	b, err := sign(p.Header, p.Scheme, w.key)
	if err == nil {
		err = appendValue(w.batches, b)
	}
	if err != nil {
		return Batch{}, err
	}
	w.mu.Lock()
	w.last = &b
	w.unsealed = w.unsealed[b.Size():]
	w.mu.Unlock()
	if w.options.OnSeal != nil {
		w.options.OnSeal(b, nil)
	}
	return b, nil
}

func (w *Writer) sealWhenDue() {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for open := true; open; {
		var err error
		select {
		case <-ticker.C:
			err = w.sealIfAskedOrLate()
		case <-w.wake:
		case _, open = <-w.closing:
			// A recorder that is run once for each step never lives to see the ticker.
			err = w.sealIfAskedOrLate()
		}
		if err == nil && w.options.SealAfter > 0 {
			_, err = w.seal(w.options.SealAfter, false)
		}
		if err != nil {
			if w.options.OnSeal != nil {
				w.options.OnSeal(Batch{}, err)
			}
			return
		}
	}
}

func (w *Writer) sealIfAskedOrLate() error {
	asked := os.Remove(w.log.path(requestFile)) == nil
	w.mu.Lock()
	due := len(w.unsealed) > 0 && (asked || (w.options.SealEvery > 0 && time.Since(w.waiting) >= w.options.SealEvery))
	if due {
		w.waiting = time.Now()
	}
	w.mu.Unlock()
	if !due {
		return nil
	}
	_, err := w.Seal()
	return err
}
