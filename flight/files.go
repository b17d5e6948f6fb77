package flight

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight/internal/lines"
)

// scan yields a file's whole lines: all, or from about the last that is early. A missing file has none.
func (l *Log) scan(name string, early func([]byte) bool) iter.Seq2[lines.Line, error] {
	return func(yield func(lines.Line, error) bool) {
		file, err := os.Open(l.path(name))
		if errors.Is(err, fs.ErrNotExist) {
			return
		}
		var from int64
		if err == nil {
			defer file.Close()
			if early != nil {
				from, err = lines.Near(file, early)
			}
		}
		if err != nil {
			yield(lines.Line{}, err)
			return
		}
		for line, err := range lines.Scan(file, from) {
			if !line.Torn && !yield(line, err) {
				return
			}
		}
	}
}

// readAll tells unreadable, unless it is nil, the number of each line that it passes over.
func readAll[T any](l *Log, name string, unreadable func(number int)) (values []T, err error) {
	number := 0
	for line, err := range l.scan(name, nil) {
		number++
		if err != nil {
			return nil, err
		}
		var v T
		if decode(line.Text, &v) == nil {
			values = append(values, v)
		} else if unreadable != nil {
			unreadable(number)
		}
	}
	return values, nil
}

func decode(text []byte, into any) error {
	return json.Unmarshal(text, into, json.RejectUnknownMembers(true))
}

func readValue(path string, into any) (found bool, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil && json.Unmarshal(text, into) != nil {
		err = fmt.Errorf("%s is damaged: restore it from a copy", path)
	}
	return true, err
}

func writeValue(path string, v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return lines.Replace(path, text)
}

func appendValue(file *os.File, v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return lines.Append(file, text)
}

// openValues opens a file of values to append to, and returns its last.
func openValues[T any](l *Log, name string) (file *os.File, last *T, err error) {
	if file, err = lines.OpenToAppend(l.path(name)); err != nil {
		return nil, nil, err
	}
	from, err := lines.Near(file, func(text []byte) bool { return decode(text, new(T)) == nil })
	if err == nil {
		err = lines.Mend(file, from, func(text []byte) error {
			var v T
			if decode(text, &v) != nil {
				return l.damaged("a line near the end of " + name + " cannot be read")
			}
			last = &v
			return nil
		}, func() error { return nil })
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, last, nil
}
