package flightreport

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

// A StepList writes a log's steps without holding them in memory.
type StepList struct {
	Painter paint.Painter
	JSON    bool
	// TxHash, unless zero, is the transaction that a step must name.
	TxHash common.Hash
}

type listedStep struct {
	logbook.Brief
	Hash      common.Hash    `json:"hash"`
	Stage     logbook.Stage  `json:"stage"`
	Batch     *uint64        `json:"batch,omitzero"`
	Has       []flight.Field `json:"has"`
	Disclosed []flight.Field `json:"disclosed"`
}

// Write writes the list.
func (l StepList) Write(w io.Writer, o *logbook.Overview) error {
	out := bufio.NewWriterSize(w, 64<<10)
	// Flush reports the first error of any write.
	put := func(text string) { _, _ = out.WriteString(text) }
	row := func(style paint.Style, seq, at, kind, status, stage, tx, name string) {
		line := style.F("%7s  %-19s  %-11s  %-7s  %-8s  %-11s  %s", seq, at, kind, status, stage, tx, name)
		put(l.Painter.Lines([]paint.Line{line}))
	}
	if l.JSON {
		doc, err := safetext.Marshal(struct {
			Version int             `json:"version"`
			Agent   common.Address  `json:"agent"`
			Batches []batch         `json:"batches"`
			Anchors []flight.Anchor `json:"anchors"`
		}{report.Version, o.Agent(), withIDs(o.Batches), o.Anchors})
		if err != nil {
			return err
		}
		put(string(doc[:len(doc)-1]) + `,"steps":[`)
	} else {
		row(paint.Muted, "seq", "time (UTC)", "kind", "status", "stage", "transaction", "name")
	}
	separator := "\n"
	for s, err := range o.Log.Steps(0) {
		if err != nil {
			return err
		}
		if l.TxHash != (common.Hash{}) && s.TxHash != l.TxHash {
			continue
		}
		listed := listStep(o, s)
		if !l.JSON {
			row(paint.Text, fmt.Sprint(s.Seq), s.Time.Format(time.DateTime),
				string(s.Kind), string(s.Status), string(listed.Stage), ShortOrNone(s.TxHash), s.Name)
			continue
		}
		doc, err := safetext.Marshal(listed)
		if err != nil {
			return err
		}
		put(separator + string(doc))
		separator = ",\n"
	}
	if l.JSON {
		put("\n]}\n")
	}
	return out.Flush()
}

// ShortOrNone is "" for a zero hash.
func ShortOrNone(hash common.Hash) string {
	if hash == (common.Hash{}) {
		return ""
	}
	return show.Short(hash)
}

func listStep(o *logbook.Overview, s flight.Step) listedStep {
	listed := listedStep{Brief: logbook.Brief{Seq: s.Seq, Clear: s.Clear}, Hash: s.Hash}
	stage, b, _ := o.Place(s.Seq)
	listed.Stage = stage
	if b != nil {
		listed.Batch = &b.Index
	}
	listed.Has = slices.DeleteFunc(flight.Fields(), func(f flight.Field) bool { return s.Value(f) == nil })
	listed.Disclosed, _ = o.Released(s.Seq)
	return listed
}
