package format

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/keeperhub/reply"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

const (
	// maxHeld is how much of a document is kept to see what it is. An array that goes beyond is taken for the record, and streamed.
	maxHeld = 32 << 20
	// maxWrapping is how many objects deep an array of executions is looked for.
	maxWrapping = 4
)

// jsonLine reads one line of JSON Lines.
func (p *Parser) jsonLine(number int, line []byte) {
	if len(line) == 0 || isRemark(line) {
		return
	}
	row, err := p.fields.Object(line)
	if err == nil && !slices.ContainsFunc(row, holdsMore) {
		p.object(number, line, row, nil)
		return
	}
	// A line may be a whole document, or several objects with nothing between them.
	if (err == nil || line[0] == '[' || bytes.Contains(line, []byte("}{"))) && !fields.TooDeep(line) && isJSON(line) {
		d := p.newDocument(bytes.NewReader(line))
		d.lines.fixed = number
		err = d.read()
	}
	if err != nil {
		p.reject(number, line, err)
	}
}

func holdsMore(c fields.Cell) bool {
	return c.Text != "" && (c.Text[0] == '[' || (c.Text[0] == '{' && strings.Contains(c.Text, "[")))
}

// isJSON reports whether text is one value or several, and nothing else.
func isJSON(text []byte) bool {
	for in := jsontext.NewDecoder(bytes.NewBuffer(text), lenient); ; {
		if err := in.SkipValue(); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func (p *Parser) readJSON(text io.Reader, first int) error {
	in := bufio.NewReader(text)
	if err := p.skipTitle(in, first); err != nil {
		return err
	}
	d := p.newDocument(in)
	d.lines.passed = first - 1
	return d.read()
}

// A document is JSON values, one after another, in which the executions are to be found.
type document struct {
	*Parser
	in    *jsontext.Decoder
	lines *lineCounter

	// Of the top-level value that is being read: its arrays, how much of it is held, and whether an array was streamed.
	arrays   []*array
	held     int
	streamed bool
}

type array struct {
	path  string
	items []item
	// around is the members of the objects that hold it.
	around []*fields.Row
}

type item struct {
	line int
	text jsontext.Value
}

func (p *Parser) newDocument(text io.Reader) *document {
	d := &document{Parser: p, lines: &lineCounter{Reader: text}}
	// A repeated name spoils only its own item, which is read again by itself.
	d.in = jsontext.NewDecoder(d.lines, lenient, jsontext.AllowDuplicateNames(true))
	return d
}

func (d *document) read() error {
	for {
		d.arrays, d.held, d.streamed = nil, 0, false
		var err error
		switch kind := d.in.PeekKind(); kind {
		case '[':
			d.streamed = true
			_, err = d.array(&array{}, true)
		case '{':
			err = d.topObject()
		default:
			var it item
			if it, err = d.item(); errors.Is(err, io.EOF) || (err != nil && string(bytes.TrimSpace(d.in.UnreadBuffer())) == fence) {
				return nil
			} else if err == nil {
				d.element(it, nil)
			}
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			if errors.Is(err, io.ErrUnexpectedEOF) {
				return errors.New("its JSON ends early, so the file is cut short or still being written")
			}
			return fmt.Errorf("its JSON breaks off at line %d: %w", d.lines.at(syntax.ByteOffset), syntax.Err)
		} else if err := cmp.Or(d.lines.refusal, err, d.failure()); err != nil {
			return err
		}
	}
}

func (d *document) item() (item, error) {
	text, err := d.in.ReadValue()
	if err != nil {
		return item{}, err
	}
	it := item{d.lines.at(d.in.InputOffset() - int64(len(text))), text}
	d.lines.at(d.in.InputOffset())
	return it, nil
}

// members reads an object, noting its arrays, and returns its JSON.
func (d *document) members(path string, around []*fields.Row) (line int, text []byte, err error) {
	if _, err := d.in.ReadToken(); err != nil {
		return 0, nil, err
	}
	row := new(fields.Row)
	line, text, around = d.lines.at(d.in.InputOffset()), []byte("{"), append(slices.Clip(around), row)
	for d.in.PeekKind() != '}' {
		token, err := d.in.ReadToken()
		if err != nil {
			return 0, nil, err
		}
		name, inner := token.String(), item{}
		switch kind := d.in.PeekKind(); {
		case kind == '[':
			a := &array{path: path + name, around: around}
			inner.text, err = d.array(a, d.fields.ListPath == a.path)
		case kind == '{' && len(around) < maxWrapping:
			_, inner.text, err = d.members(path+name+".", around)
		default:
			inner, err = d.item()
			if cell := d.fields.Cell(name, strings.Trim(string(inner.text), `"`)); inherited(d.fields.Means(name)) {
				*row = append(*row, cell)
			}
			d.held += len(name) + len(inner.text)
		}
		if err == nil && d.held > 2*maxHeld {
			err = fmt.Errorf("it has more than %d MiB of JSON outside its array of executions", 2*maxHeld>>20)
		}
		if err != nil {
			return 0, nil, err
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text, _ = jsontext.AppendQuote(text, name) // invalid UTF-8 is replaced
		text = append(append(text, ':'), inner.text...)
	}
	_, err = d.in.ReadToken()
	return line, append(text, '}'), err
}

// inherited is true of the fields that an object around the executions may give for them all.
func inherited(field string) bool { return field == "chainId" || field == "agent" }

// array holds the items and returns their JSON, until it is told to stream them or they grow too large.
func (d *document) array(a *array, stream bool) (jsontext.Value, error) {
	if _, err := d.in.ReadToken(); err != nil {
		return nil, err
	}
	// Beside a named array, the others are of no interest.
	skip := d.fields.ListPath != "" && !stream
	for d.in.PeekKind() != ']' && d.failure() == nil {
		it, err := d.item()
		if err != nil {
			return nil, err
		} else if skip {
			continue
		}
		a.items, d.held = append(a.items, item{it.line, it.text.Clone()}), d.held+len(it.text)
		if stream = stream || d.held > maxHeld; stream {
			for _, it := range a.items {
				d.element(it, a.around)
				d.held -= len(it.text)
			}
			a.items = a.items[:0]
		}
	}
	if err := d.failure(); err != nil {
		return nil, err
	}
	text := []byte("[")
	for _, it := range a.items {
		text = append(append(text, it.text...), ',')
	}
	d.arrays, d.streamed = append(d.arrays, a), d.streamed || stream
	_, err := d.in.ReadToken()
	return append(bytes.TrimSuffix(text, []byte(",")), ']'), err
}

// topObject decides whether an object is an execution, or holds them.
func (d *document) topObject() error {
	line, text, err := d.members("", nil)
	if err != nil || d.streamed {
		return err
	}
	row, err := d.fields.Object(text)
	if err != nil {
		d.reject(line, text, err)
		return nil
	}
	if d.foundry(text, row) {
		return nil
	}
	own, _, _ := d.probe.Execution(row)
	var holders []*array
	for _, a := range d.arrays {
		// An execution may have lists of its own, such as logs or steps.
		if hashes, statuses := d.survey(a); !own.HasHash() && (hashes || (statuses && own.Claim == nil && !row.Has("id"))) {
			holders = append(holders, a)
		}
	}
	switch isEmpty := slices.ContainsFunc(d.arrays, func(a *array) bool { return len(a.items) == 0 }); {
	case reply.Is(row.Member):
		d.object(line, text, row, nil)
	case len(holders) > 1:
		return fmt.Errorf("both %.40q and %.40q could be its executions: choose, as in --map executions=%.40s", holders[0].path, holders[1].path, holders[0].path)
	case len(holders) == 1 && d.withHashes(line, text, row, holders[0]):
	case len(holders) == 1:
		if holders[0].path == "runs" && row.Member("pageSize") != "" {
			slices.Reverse(holders[0].items) // KeeperHub lists the newest first
		}
		// Its status may be only that of the reply that listed them, so it is not handed down.
		if _, statuses := d.survey(holders[0]); own.Status != "" && !statuses {
			d.sink.Note(fmt.Sprintf("the items of %.40q are read as the executions: if the object around them is one, say where its hash is, as in --map 'txHash=%.40s[0].hash'", holders[0].path, holders[0].path))
		}
		for _, it := range holders[0].items {
			d.element(it, holders[0].around)
		}
	case d.fields.ListPath != "" && d.lines.fixed == 0:
		return fmt.Errorf("it has no array at %.60q, which --map names", d.fields.ListPath)
	case isEmpty && !own.HasHash() && !row.Has("id") && own.Action == "" && own.Claim == nil && own.Error == "" && own.Status != reconcile.StatusFailure && !own.ReadOnly:
		d.sink.Note("its list of executions is empty")
	default:
		for _, a := range d.arrays {
			if _, statuses := d.survey(a); statuses && !own.HasHash() && own.Claim == nil {
				d.sink.Note(fmt.Sprintf("an object with an id is read as one execution: if its %.40q are the executions, pass --map executions=%.40s", a.path, a.path))
			}
		}
		d.object(line, text, row, nil)
	}
	return nil
}

// withHashes reads an execution that lists its hashes, each of which gets its status. It reports false for a plain list in an object.
func (d *document) withHashes(line int, text []byte, row fields.Row, hashes *array) bool {
	head, _, _ := strings.Cut(hashes.path, ".")
	row = slices.DeleteFunc(slices.Clone(row), func(c fields.Cell) bool { return c.Name == head || c.Name == hashes.path })
	own, named, err := d.probe.Execution(row)
	if slices.ContainsFunc(hashes.items, func(it item) bool { return it.text.Kind() != '"' }) || (err == nil && own.Status == "" && own.Error == "" && own.Claim == nil) {
		return false
	}
	for i, it := range hashes.items {
		hash := d.fields.Cell("txHash", strings.ReplaceAll(strings.Trim(string(it.text), `"`), `\/`, "/"))
		d.put(line, text, append(slices.Clip(row), hash), func(e *reconcile.Execution) error {
			if named && i > 0 {
				e.ID = fmt.Sprintf("%s/%d", e.ID, i+1)
			}
			if len(hashes.items) > 1 && (e.Claim != nil || e.ExpectedOut != nil) {
				d.sink.Note("a claim or a quote beside several hashes is not checked, since nothing says whose it is")
			}
			if len(hashes.items) > 1 {
				e.Claim, e.ExpectedOut, e.Intent, e.Nonce = nil, nil, "", nil
			}
			return nil
		})
	}
	return true
}

// survey says what the first items of an array have.
func (d *document) survey(a *array) (hashes, statuses bool) {
	for _, it := range a.items[:min(len(a.items), 50)] {
		if row, err := d.fields.Object(it.text); err == nil {
			e, _, _ := d.probe.Execution(row)
			hashes, statuses = hashes || e.HasHash(), statuses || e.Status != "" || row.Has("status")
		} else if _, _, err := fields.ParseHash(string(it.text)); err == nil && !strings.Contains(strings.ToLower(a.path), "topic") {
			hashes = true
		}
	}
	return hashes, statuses
}

// element reads an item of the array of executions.
func (d *document) element(it item, around []*fields.Row) {
	var shared fields.Row
	for _, row := range around {
		shared = append(shared, *row...)
	}
	if it.text.Kind() == '"' {
		d.listed(it.line, it.text, strings.ReplaceAll(string(it.text), `\/`, "/"), shared)
		return
	}
	row, err := d.fields.Object(it.text)
	if it.text.Kind() != '{' {
		err = fmt.Errorf("an execution is an object or a hash, and this is %q", safetext.Clip(string(it.text), 30))
	}
	if err != nil {
		d.reject(it.line, it.text, err)
		return
	}
	d.object(it.line, it.text, row, shared)
}

// object reads one execution, or one of KeeperHub's replies. shared gives a chain or an agent to one that has none.
func (p *Parser) object(line int, text []byte, row, shared fields.Row) {
	if !reply.Is(row.Member) || !p.keeperHub(line, text, row) {
		p.put(line, text, row, func(e *reconcile.Execution) error { return p.inherit(e, shared) })
	}
}

func (p *Parser) inherit(e *reconcile.Execution, shared fields.Row) error {
	if len(shared) == 0 {
		return nil
	}
	common, _, err := p.fields.Execution(shared)
	e.ChainID, e.Agent = cmp.Or(e.ChainID, common.ChainID), cmp.Or(e.Agent, common.Agent)
	return err
}
