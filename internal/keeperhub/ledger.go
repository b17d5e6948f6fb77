package keeperhub

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/reckon/reckon/internal/reconcile/export"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/reconcile"
)

// A mark is what an import needs to know of a run when it resumes. The run's last line has it.
type mark struct {
	Run     string    `json:"run"`
	Source  string    `json:"source,omitzero"`
	Listed  string    `json:"listed,omitzero"`
	Started time.Time `json:"started,omitzero"`
	Settled bool      `json:"settled"`
}

type line struct {
	export.Line
	Mark mark `json:"keeperhub"`
}

// A Ledger is a record that imports append to.
type Ledger struct {
	out   io.Writer
	close func() error
	marks map[string]mark
	// said is the gist of the last line written for each id.
	said map[string]string
}

// NewLedger starts a record on a stream.
func NewLedger(out io.Writer) *Ledger {
	return &Ledger{out: out, close: func() error { return nil }, marks: map[string]mark{}, said: map[string]string{}}
}

// errBusy is returned while another process is importing into a file.
var errBusy = errors.New("another import is writing it")

// OpenLedger creates a file, or goes on with one that an import wrote. It refuses any other.
func OpenLedger(path string) (*Ledger, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	l, lock := NewLedger(file), flock.New(path)
	l.close = func() error { return errors.Join(file.Close(), lock.Close()) }
	held, err := lock.TryLock()
	if err == nil && !held {
		err = errBusy
	} else if err == nil {
		err = l.resume(file)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot import into %s: %w", path, err), l.close())
	}
	return l, nil
}

// Close releases the file.
func (l *Ledger) Close() error { return l.close() }

func (l *Ledger) resume(file *os.File) error {
	in, size := bufio.NewReader(file), int64(0)
	for number := 1; ; number++ {
		text, err := in.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		var old line
		switch whole := json.Unmarshal(text, &old) == nil; {
		case len(text) == 0:
			return nil
		// An import that was killed left it, and the run is fetched again.
		case err != nil && (!whole || old.Mark.Run != "") && (number > 1 || bytes.HasPrefix(text, []byte(`{"id":"`))):
			return file.Truncate(size)
		case len(bytes.TrimSpace(text)) == 0:
		case !whole || old.Mark.Run == "":
			const foreignLine = "its line %d is not an import's, and no other record is written to: name a new file"
			return fmt.Errorf(foreignLine, number)
		default:
			l.note(old)
		}
		size += int64(len(text))
	}
}

// gist leaves out the names and texts, which differ from route to route.
func (l line) gist() string { return fmt.Sprint(l.Status, l.TxHash, l.ChainID, l.ReadOnly, l.Agent) }

func (l *Ledger) note(written line) {
	l.marks[written.Mark.Run] = written.Mark
	l.said[written.ID] = written.gist()
}

// add writes the executions that are new or have changed, and returns how many lines that took.
func (l *Ledger) add(m mark, executions []*reconcile.Execution) (int, error) {
	old := l.marks[m.Run]
	m.Listed = cmp.Or(m.Listed, old.Listed)
	m.Started = cmp.Or(m.Started, old.Started)
	var lines []line
	for i, e := range executions {
		// Until its last line is written, the run is unsettled.
		next := line{export.LineOf(e), mark{Run: m.Run, Source: m.Source}}
		if next.gist() != l.said[e.ID] || (i == len(executions)-1 && len(lines) == 0 && m != old) {
			lines = append(lines, next)
		}
	}
	var out []byte
	for i := range lines {
		if i == len(lines)-1 {
			lines[i].Mark = m
		}
		text, err := safetext.Marshal(lines[i])
		if err != nil {
			return 0, err
		}
		l.note(lines[i])
		out = append(append(out, text...), '\n')
	}
	l.marks[m.Run] = m
	if _, err := l.out.Write(out); err != nil {
		return 0, fmt.Errorf("cannot write the record: %w", err)
	}
	return len(lines), nil
}

func (l *Ledger) unsettled() map[string]mark {
	marks := maps.Clone(l.marks)
	maps.DeleteFunc(marks, func(_ string, m mark) bool { return m.Settled })
	return marks
}

// newest is the latest start of a run that was listed, or zero.
func (l *Ledger) newest() (t time.Time) {
	for _, m := range l.marks {
		if m.Started.After(t) {
			t = m.Started
		}
	}
	return t
}
