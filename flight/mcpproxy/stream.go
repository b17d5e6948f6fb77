package mcpproxy

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// A laggingTee passes bytes on only when its reader comes back for more. So nothing waits on
// the server, and yet a message is dealt with before its last byte goes out, even if it is compressed.
type laggingTee struct {
	from io.Reader
	to   io.Writer
	held []byte
	err  error
}

func (t *laggingTee) Read(p []byte) (n int, err error) {
	if t.err == nil {
		t.err = t.flush()
	}
	if t.err == nil {
		n, t.err = t.from.Read(p)
		t.held = append(t.held, p[:n]...)
	}
	return n, t.err
}

func (t *laggingTee) flush() (err error) {
	if len(t.held) > 0 {
		_, err = t.to.Write(t.held)
		t.held = t.held[:0]
	}
	return err
}

// drain passes on the rest, but for what came with its end. That awaits a flush.
func (t *laggingTee) drain() error {
	_, err := io.Copy(io.Discard, t)
	return err
}

func encodingOf(header http.Header) string {
	return strings.ToLower(strings.Join(header.Values("Content-Encoding"), ","))
}

func decompress(body io.Reader, encoding string) (io.Reader, error) {
	switch encoding {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	}
	return nil, fmt.Errorf("it is encoded as %.40q, and not by gzip or deflate", encoding)
}

func withoutBOM(body io.Reader) *bufio.Reader {
	in := bufio.NewReader(body)
	if first, _, err := in.ReadRune(); err == nil && first != '\ufeff' {
		_ = in.UnreadRune() // it follows a ReadRune
	}
	return in
}

// An event is a server-sent one.
type event struct {
	name, id string
	data     []byte
}

// eachEvent gives use each event as soon as it is whole. One that the stream's end cuts short
// counts too, as it does for some clients.
func eachEvent(body io.Reader, use func(event) error) error {
	var e event
	for lines := (lineReader{in: withoutBOM(body)}); ; {
		line, err := lines.next()
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); string(field) {
		case "event":
			e.name = string(value)
		case "id":
			e.id = string(value)
		case "data":
			e.data = append(append(e.data, value...), '\n')
		}
		if len(line) == 0 || err != nil {
			if err := use(e); err != nil {
				return err
			}
			e = event{}
		}
		if err != nil {
			return err
		}
	}
}

// A lineReader ends a line at CR, LF or both, without waiting to see what follows a CR.
type lineReader struct {
	in      *bufio.Reader
	afterCR bool
}

func (r *lineReader) next() (line []byte, err error) {
	for {
		b, err := r.in.ReadByte()
		if err != nil {
			return line, err
		}
		secondHalf := r.afterCR && b == '\n'
		r.afterCR = b == '\r'
		if secondHalf {
			continue
		} else if b == '\r' || b == '\n' {
			return line, nil
		}
		line = append(line, b)
	}
}
