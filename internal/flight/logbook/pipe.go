package logbook

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/render/safetext"
)

// readAhead is the most input that makes one group. A few groups queue while the disk is busy.
const readAhead = 1 << 20

// A Pipe records steps from a stream, and answers each once it is on disk.
type Pipe struct {
	Writer *flight.Writer
	// ChainID, unless zero, is that of transactions that name none.
	ChainID uint64
	// JSON answers every line that is not blank with an object. Otherwise a recorded line is answered with its seq.
	JSON bool
	Warn func(string)
}

// An answer is a line's fate.
type answer struct {
	Line  int     `json:"line"`
	Seq   *uint64 `json:"seq,omitzero"`
	Error string  `json:"error,omitzero"`
}

// A group is the lines that had arrived together, and are put on disk by one sync.
type group struct {
	answers []answer
	entries []flight.Entry
	// end is io.EOF or a failure to read, after the last line.
	end error
}

// Run goes on until the input or ctx ends, and counts the lines that it refused.
func (p Pipe) Run(ctx context.Context, in io.Reader, out io.Writer) (rejected int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	groups := make(chan group, 8)
	go p.read(ctx, bufio.NewReaderSize(in, readAhead), groups)
	for {
		var g group
		select {
		case g = <-groups:
		case <-ctx.Done():
			return rejected, nil
		}
		for size := len(groups); size > 0; size-- {
			more := <-groups
			g = group{append(g.answers, more.answers...), append(g.entries, more.entries...), more.end}
		}
		rejected += len(g.answers) - len(g.entries)
		if err := p.commit(g, out); err != nil || errors.Is(g.end, io.EOF) {
			return rejected, err
		}
		if g.end != nil {
			return rejected, fmt.Errorf("cannot read the steps: %w", g.end)
		}
	}
}

func (p Pipe) commit(g group, out io.Writer) error {
	seq, err := p.Writer.Append(g.entries...)
	if err != nil {
		return err
	}
	var text []byte
	for _, a := range g.answers {
		if a.Error == "" {
			a.Seq = new(seq)
			seq = seq + 1
		} else {
			p.Warn(fmt.Sprintf("line %d was not recorded: %s", a.Line, a.Error))
		}
		if p.JSON {
			line, err := safetext.Marshal(a)
			if err != nil {
				return err
			}
			text = append(append(text, line...), '\n')
		} else if a.Seq != nil {
			text = append(strconv.AppendUint(text, *a.Seq, 10), '\n')
		}
	}
	_, err = out.Write(text)
	return err
}

func (p Pipe) read(ctx context.Context, in *bufio.Reader, groups chan<- group) {
	var g group
	queued := 0
	for number := 1; ; number++ {
		var line []byte
		line, g.end = readLine(in)
		queued += len(line)
		if len(bytes.TrimSpace(line)) > 0 {
			p.take(&g, number, line)
		}
		waiting, _ := in.Peek(in.Buffered())
		if g.end == nil && queued < readAhead && bytes.IndexByte(waiting, '\n') >= 0 {
			continue
		}
		select {
		case groups <- g:
		case <-ctx.Done():
			return
		}
		if g.end != nil {
			return
		}
		g, queued = group{}, 0
	}
}

const maxLine = flight.MaxEntry + 1<<20

// readLine keeps only a little over maxLine of a longer line.
func readLine(in *bufio.Reader) (line []byte, err error) {
	for {
		chunk, err := in.ReadSlice('\n')
		if len(line) <= maxLine {
			line = append(line, chunk...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

func (p Pipe) take(g *group, number int, line []byte) {
	var e flight.Entry
	err := fmt.Errorf("it is longer than %d MiB: record a digest of so large a value", flight.MaxEntry>>20)
	if len(line) <= maxLine {
		e, err = flight.ParseEntry(line)
	}
	if err != nil {
		g.answers = append(g.answers, answer{Line: number, Error: err.Error()})
		return
	}
	if e.ChainID == 0 && (e.TxHash != common.Hash{} || e.Claim != nil) {
		e.ChainID = p.ChainID
	}
	// The log holds what the agent said, sense or not.
	if _, err := Execution(e.Clear, e.Claim); err != nil {
		p.Warn(fmt.Sprintf("line %d has a claim that no verifier will be able to check: %v", number, err))
	}
	g.answers = append(g.answers, answer{Line: number})
	g.entries = append(g.entries, e)
}
