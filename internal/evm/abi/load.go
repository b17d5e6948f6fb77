package abi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var errNoABI = errors.New(`it has no ABI: give a JSON list of entries, or an artifact with an "abi" field`)

// Load makes a dictionary with the signatures at some paths, as well as those shipped.
// Each is a bare ABI, a Foundry or Hardhat artifact, or a folder of them. An error starts with the file's path.
func Load(paths []string) (Dictionary, error) {
	d := Dictionary{given: index{}}
	for _, path := range paths {
		load := d.given.addFile
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			load = d.given.addFolder
		}
		if err := load(path); err != nil {
			return Dictionary{}, err
		}
	}
	return d, nil
}

func (x index) addFile(path string) error {
	declarations, err := readFile(path)
	if err != nil {
		return err
	}
	if len(declarations) == 0 {
		return fmt.Errorf("%s: it has no function, event or error", path)
	}
	for _, d := range declarations {
		if err := d.check(); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		x.add(d)
	}
	return nil
}

// addFolder passes over what else a build leaves there: JSON that is no ABI, and the entries of a library,
// whose types are not the ABI's.
func (x index) addFolder(folder string) error {
	found := false
	// The slash makes a link to a folder be followed.
	err := filepath.WalkDir(folder+"/", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == "build-info":
			return fs.SkipDir // the compiler's whole input and output
		case entry.IsDir() || filepath.Ext(path) != ".json":
			return nil
		}
		declarations, err := readFile(path)
		if errors.Is(err, errNoABI) {
			return nil
		}
		for _, d := range declarations {
			if d.check() == nil {
				x.add(d)
				found = true
			}
		}
		return err
	})
	if err == nil && !found {
		return fmt.Errorf("%s: no .json file in this folder has an ABI: has the project been built?", folder)
	}
	return err
}

// readFile lists the functions, events and errors of a file.
func readFile(path string) ([]declaration, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	defer file.Close()
	entries, err := readEntries(jsontext.NewDecoder(file, jsontext.AllowInvalidUTF8(true)))
	if _, wrongShape := errors.AsType[*json.SemanticError](err); wrongShape {
		err = errNoABI
	} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = fmt.Errorf("it is not JSON, at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var declarations []declaration
	for _, d := range entries {
		switch d.Kind = cmp.Or(d.Kind, kindFunction); d.Kind {
		case kindFunction, kindEvent, kindError:
			if !d.Anonymous {
				declarations = append(declarations, d)
			}
		}
	}
	return declarations, nil
}

// readEntries stops after an artifact's ABI. That comes before its bytecode and syntax tree, which are most of it.
func readEntries(in *jsontext.Decoder) (entries []declaration, err error) {
	if in.PeekKind() == '{' {
		if err := seekField(in, "abi"); err != nil {
			return nil, err
		}
	}
	err = json.UnmarshalDecode(in, &entries)
	if errors.Is(err, io.EOF) {
		return nil, errNoABI
	}
	return entries, err
}

// seekField reads an object up to the value of a field.
func seekField(in *jsontext.Decoder, field string) error {
	if _, err := in.ReadToken(); err != nil {
		return err
	}
	for {
		name, err := in.ReadToken()
		switch {
		case err != nil:
			return err
		case name.Kind() == '}':
			return errNoABI
		case name.String() == field:
			return nil
		}
		if err := in.SkipValue(); err != nil {
			return err
		}
	}
}
