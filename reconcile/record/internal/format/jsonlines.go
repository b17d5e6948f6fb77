package format

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

var jsonLines = &layout{name: "JSON Lines", starts: startsJSONLines, line: (*Parser).streamLine}

func startsJSONLines(s *sniffer) bool {
	if s.text[0] != '{' {
		return false
	}
	// A log's JSON may follow a banner, which a record has none of.
	if row, err := s.probe.Object(s.text); err == nil {
		s.isBannered = s.hasPreamble && (s.mayBeLog || s.isLogRow(row))
		return true
	}
	return !s.mayBeLog && (!s.hasPreamble || bytes.HasPrefix(s.text, []byte(`{"`)))
}

// streamLine reads a line of a record in JSON Lines or of a log, which may mix JSON and text.
func (p *Parser) streamLine(number int, line []byte) {
	if bytes.IndexByte(line, ansi.ESC) >= 0 {
		line = []byte(strings.TrimSpace(ansi.Strip(string(line))))
	}
	if len(line) == 0 {
		return
	}
	p.log.recent.add(number, line)
	o := object{line: number, text: line}
	if p.log.active && p.skim(o) {
		return
	}
	if !p.log.active && isRemark(line) {
		p.leaveText(number, line, Unclear)
		return
	}
	err := p.jsonLine(o)
	// A line of JSON that was cut short may have lost its outcome.
	mayReport := hashes.HasHex(line, 64) || bytes.Contains(line, []byte(`"status"`))
	isDamaged := mayReport && bytes.HasPrefix(line, []byte(`{"`))
	switch {
	case err == nil:
	case p.log.active && !isDamaged:
		p.textLine(o)
	default:
		p.reject(number, line, err)
	}
}

// jsonLine returns an error if the line is no JSON.
func (p *Parser) jsonLine(o object) (err error) {
	if p.log.active && o.text[0] != '{' {
		return errNoObject
	}
	o.row, err = p.fields.Object(o.text)
	if err == nil && (!slices.ContainsFunc(o.row, holdsMore) || p.isLogRow(o.row)) {
		p.readObject(o)
		return nil
	}
	// A line may be a whole document, or several objects with nothing between them.
	mayBeMore := err == nil || o.text[0] == '[' || bytes.Contains(o.text, []byte("}{"))
	if mayBeMore && !fields.TooDeep(o.text) && isJSON(o.text) {
		d := p.newDocument(bytes.NewReader(o.text))
		d.lines.fixed = o.line
		return d.read()
	}
	return err
}

var errNoObject = errors.New("not a JSON object")

func holdsMore(c fields.Cell) bool {
	return c.Text != "" && (c.Text[0] == '[' || (c.Text[0] == '{' && strings.Contains(c.Text, "[")))
}

var lenient = jsontext.AllowInvalidUTF8(true)

// isJSON reports whether text is one value or several, and nothing else.
func isJSON(text []byte) bool {
	for in := jsontext.NewDecoder(bytes.NewBuffer(text), lenient); ; {
		if err := in.SkipValue(); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

// startsJSON reports whether text is JSON as far as it goes.
func startsJSON(text []byte) bool {
	for in := jsontext.NewDecoder(bytes.NewBuffer(text), lenient, jsontext.AllowDuplicateNames(true)); ; {
		if _, err := in.ReadToken(); err != nil {
			return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
		}
	}
}
