package format

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
)

// A finding is a layout, and the line that showed it. An empty file has none.
type finding struct {
	layout    *layout
	line      int
	delimiter rune
	// oldMac is set if lines end in a carriage return alone.
	oldMac bool
	// isBannered is set for a log in JSON Lines that starts with plain text.
	isBannered bool
}

// How far a file is searched for the start of its record, below its title or its prose.
const (
	maxPreambleLines = 5000
	maxPreamble      = MaxLine + 1<<20
	// maxHeader is the longest line that is tried as anything but JSON.
	maxHeader = 1 << 20
)

// errUnknown is returned for a text in which no record was found.
var errUnknown = errors.New("it is not a record that reckon knows: give JSON Lines, JSON, a log, a list of hashes, " +
	"or a CSV or Markdown table with a column of hashes or statuses (--map txHash=COLUMN names one)")

// A sniffer looks for the start of a record, a line at a time.
type sniffer struct {
	*Parser
	finding
	in   *bufio.Reader
	seen []byte
	// text is the line that it is on, and earlier the last before that which was not blank.
	text, earlier []byte
	// hasPreamble is set if anything but remarks came before, and ended if nothing comes after.
	hasPreamble, ended bool
	// mayBeLog is set once a line has read like a log's. A title or prose can too.
	mayBeLog bool
}

// sniff reads no further than it must, since a pipe may have no more yet. It returns the whole text again.
func (p *Parser) sniff(text io.Reader) (finding, io.Reader, error) {
	s := &sniffer{Parser: p, in: bufio.NewReaderSize(text, 64<<10)}
	if err := s.checkStart(); err != nil {
		return finding{}, nil, err
	}
	for s.layout == nil && !s.mustDecide() {
		if err := s.next(); err != nil {
			return finding{}, nil, err
		}
	}
	p.log.recent = recentLines{}
	if s.layout == nil && s.mayBeLog {
		s.layout = textLog
	}
	if s.layout == nil && (s.hasPreamble || !s.ended) {
		return finding{}, nil, errUnknown
	}
	return s.finding, io.MultiReader(bytes.NewReader(s.seen), s.in), nil
}

func (s *sniffer) mustDecide() bool {
	wouldWait := s.Live && s.mayBeLog && s.in.Buffered() == 0
	return s.ended || wouldWait || s.line > maxPreambleLines || len(s.seen) > maxPreamble
}

func (s *sniffer) checkStart() error {
	if _, err := s.in.Peek(1); err != nil {
		return nil //nolint:nilerr // reading the first line gives it again
	}
	start, _ := s.in.Peek(s.in.Buffered())
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
		return errors.New("it is a spreadsheet or an archive: save the sheet as CSV, or unpack it")
	case bytes.IndexByte(start[:min(len(start), 16)], 0) >= 0:
		return errors.New("it is not text, or is UTF-16 without a byte order mark: save it as UTF-8")
	}
	s.oldMac = bytes.Contains(start[:len(start)-1], []byte("\r")) && !bytes.Contains(start, []byte("\n"))
	if s.oldMac {
		s.in = bufio.NewReaderSize(crToLF{s.in}, 64<<10)
	}
	return nil
}

// next tries the layouts on one more line.
func (s *sniffer) next() error {
	line, err := readLine(s.in)
	s.ended = errors.Is(err, io.EOF)
	if err != nil && !s.ended {
		return err
	}
	s.seen = append(s.seen, line...)
	s.line++
	s.text = bytes.TrimSpace(line)
	if len(s.text) == 0 {
		return nil
	}
	s.log.recent.add(s.line, s.text)
	all := layouts()
	if i := slices.IndexFunc(all, func(l *layout) bool { return l.starts(s) }); i >= 0 {
		s.layout = all[i]
	}
	s.earlier = s.text
	s.hasPreamble = s.hasPreamble || !isRemark(s.text)
	return nil
}

// fence is around what was copied from a chat or a document.
const fence = "```"

func isRemark(line []byte) bool {
	isComment := bytes.HasPrefix(line, []byte("#")) || bytes.HasPrefix(line, []byte("//"))
	return isComment || bytes.HasPrefix(line, []byte(fence))
}
