package logbook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reckon/reckon/flight"
)

// ReadProof reads a proof from a file, or for "-" from standard input.
func ReadProof(path string) (flight.Proof, error) {
	p, err := readProof(path)
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return p, nil
}

func readProof(path string) (p flight.Proof, err error) {
	in := os.Stdin
	if path != "-" {
		if in, err = os.Open(path); err != nil {
			return nil, err
		}
		defer in.Close()
	}
	return DecodeProof(in)
}

// asUTF8 heeds a byte order mark, since PowerShell's > writes UTF-16.
func asUTF8(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}

// DecodeProof reads a proof in UTF-8 or UTF-16.
func DecodeProof(in io.Reader) (flight.Proof, error) {
	text, err := io.ReadAll(io.LimitReader(asUTF8(in), flight.MaxProof+1))
	if err != nil {
		return nil, err
	}
	p, err := flight.ParseProof(text)
	if err != nil && hasTextAroundProof(text) {
		return nil, errTextAroundProof
	}
	return p, err
}

var errTextAroundProof = errors.New("there is other text around the proof, as from a mail: " +
	"keep only what is from the first { to the last }, with no > before its lines")

// hasTextAroundProof reports whether something comes before or after a proof's JSON.
func hasTextAroundProof(text []byte) bool {
	text = bytes.TrimSpace(text)
	if !bytes.Contains(text, []byte(`"reckon-flight-`)) || !bytes.Contains(text, []byte("{")) {
		return false
	}
	if text[0] != '{' {
		return true
	}
	value, err := jsontext.NewDecoder(bytes.NewReader(text)).ReadValue()
	return err == nil && len(value) < len(text)
}

// IsProof reports whether a file starts as reckon's proofs do.
func IsProof(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(asUTF8(file), 64))
	return bytes.Contains(start, []byte(`"format"`)) && bytes.Contains(start, []byte(`"reckon-flight-`))
}

// BatchesIn lists the signed batches in a proof or in a log's folder.
func BatchesIn(path string) ([]flight.Batch, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		log, err := flight.Open(path)
		if err != nil {
			return nil, err
		}
		return log.Batches()
	}
	switch p, err := ReadProof(path); p := p.(type) {
	case *flight.Disclosure:
		return []flight.Batch{p.Batch}, nil
	case *flight.Evidence:
		return p.Batches, nil
	default:
		return nil, err
	}
}
