// Package report has what every command's report shares. Each feature words its own in a package beside this one.
package report

import (
	"io"

	"github.com/reckon/reckon/internal/render/safetext"
)

// Version is that of every JSON document. Fields are added within a version, and never renamed.
const Version = 1

// The exit codes.
const (
	ExitOK        = 0
	ExitDivergent = 1
	ExitUsage     = 2
	ExitUnchecked = 3
)

// WriteValue writes v as one line of JSON.
func WriteValue(w io.Writer, v any) error {
	doc, err := safetext.Marshal(v)
	if err == nil {
		_, err = w.Write(append(doc, '\n'))
	}
	return err
}
