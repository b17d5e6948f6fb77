package abi

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
)

// The kinds of signature, as an ABI file names them.
const (
	kindFunction = "function"
	kindEvent    = "event"
	kindError    = "error"
)

// maxFixedItems bounds a parameter's fixed arrays, which cost memory whatever the data holds.
const maxFixedItems = 4096

// A declaration is one entry of an ABI.
type declaration struct {
	Kind      string  `json:"type"`
	Name      string  `json:"name"`
	Inputs    []param `json:"inputs"`
	Anonymous bool    `json:"anonymous"`
}

// A param is an argument, or a field of a tuple.
type param struct {
	Name    string  `json:"name"`
	Type    string  `json:"type"`
	Indexed bool    `json:"indexed"`
	Fields  []param `json:"components"`
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)
	typeName   = regexp.MustCompile(
		`^(?:address|bool|string|function|tuple|bytes\d{0,2}|u?int(\d{1,3}))(?:\[\d*\]){0,8}$`)
	fixedSize = regexp.MustCompile(`\[(\d+)\]`)
)

// check refuses what no compiler writes. A name that passes is safe to print.
func (d declaration) check() error {
	if !identifier.MatchString(d.Name) {
		return fmt.Errorf("%.40q is not a name for the %s", d.Name, d.Kind)
	}
	if err := checkParams(d.Inputs, 1); err != nil {
		return fmt.Errorf("%s %.40s: %w", d.Kind, d.Name, err)
	}
	return nil
}

// checkParams takes how many times the fixed arrays around the parameters repeat them.
func checkParams(params []param, repeats int) error {
	for _, p := range params {
		switch {
		case p.Name != "" && !identifier.MatchString(p.Name):
			return fmt.Errorf("%.40q is not a name for a parameter", p.Name)
		case !isType(p.Type):
			return fmt.Errorf("%.40q is not an ABI type", p.Type)
		case strings.HasPrefix(p.Type, "tuple") && len(p.Fields) == 0:
			return errors.New("a tuple has no components")
		}
		items := repeats
		for _, match := range fixedSize.FindAllStringSubmatch(p.Type, -1) {
			size, _ := strconv.Atoi(match[1]) // one that overflows is read as the largest
			if size == 0 || size > maxFixedItems/items {
				return fmt.Errorf("%.40q is empty, or has more than %d items", p.Type, maxFixedItems)
			}
			items *= size
		}
		if err := checkParams(p.Fields, items); err != nil {
			return err
		}
	}
	return nil
}

func isType(name string) bool {
	match := typeName.FindStringSubmatch(name)
	if match == nil || match[1] == "" {
		return match != nil
	}
	bits, _ := strconv.Atoi(match[1])
	return bits > 0 && bits <= 256 && bits%8 == 0
}

// typeList is the parameters as they are hashed: "(address,(uint256,bytes)[])".
func typeList(params []param) string {
	types := make([]string, len(params))
	for i, p := range params {
		types[i] = p.Type
		if arrays, isTuple := strings.CutPrefix(p.Type, "tuple"); isTuple {
			types[i] = typeList(p.Fields) + arrays
		}
	}
	return "(" + strings.Join(types, ",") + ")"
}

// A key is what the bytes on chain show of a signature.
type key struct {
	kind string
	// id is an event's first topic, or a selector padded with zeros.
	id      common.Hash
	indexed int
}

func selectorKey(kind string, selector []byte) key {
	k := key{kind: kind}
	copy(k.id[:], selector[:4])
	return k
}

// A signature is a declaration that is ready to decode with.
type signature struct {
	declaration
	key key
	// shape is equal for signatures that differ only in the names of their parameters.
	shape string
	// types are made on first use, since a run needs few of them. They are nil if go-ethereum refuses one.
	types func() []abi.Type
}

func newSignature(d declaration) *signature {
	s := &signature{declaration: d, shape: d.Name + typeList(d.Inputs)}
	s.types = sync.OnceValue(func() []abi.Type { return typesOf(d.Inputs) })
	hash := Topic(s.shape)
	if d.Kind != kindEvent {
		s.key = selectorKey(d.Kind, hash[:])
		return s
	}
	s.key = key{kind: kindEvent, id: hash}
	for i, p := range d.Inputs {
		if p.Indexed {
			s.key.indexed++
			s.shape += " " + strconv.Itoa(i)
		}
	}
	return s
}

func typesOf(params []param) []abi.Type {
	types := make([]abi.Type, len(params))
	for i, p := range params {
		t, err := abi.NewType(p.Type, "", components(p.Fields))
		if err != nil {
			return nil
		}
		types[i] = t
	}
	return types
}

// components numbers the fields, since go-ethereum needs a Go name for each.
func components(fields []param) (list []abi.ArgumentMarshaling) {
	for i, f := range fields {
		name := "f" + strconv.Itoa(i)
		list = append(list, abi.ArgumentMarshaling{Name: name, Type: f.Type, Components: components(f.Fields)})
	}
	return list
}

// parseDeclaration reads a line of signatures.txt, such as "event Paid(address indexed to, (uint8,bytes)[] parts)".
func parseDeclaration(line string) declaration {
	kind, rest, _ := strings.Cut(line, " ")
	name, list, _ := strings.Cut(rest, "(")
	inputs, _ := parseParams(list)
	return declaration{Kind: kind, Name: name, Inputs: inputs}
}

// parseParams reads up to a list's closing bracket, and returns what follows that.
func parseParams(text string) (params []param, rest string) {
	for !strings.HasPrefix(text, ")") {
		var p param
		text = strings.TrimLeft(text, ", ")
		if inner, isTuple := strings.CutPrefix(text, "("); isTuple {
			p.Fields, text = parseParams(inner)
			text = "tuple" + text
		}
		end := strings.IndexAny(text, ",)")
		p.Type, p.Name, _ = strings.Cut(text[:end], " ")
		p.Name, p.Indexed = strings.CutPrefix(p.Name, "indexed ")
		params = append(params, p)
		text = text[end:]
	}
	return params, text[1:]
}
