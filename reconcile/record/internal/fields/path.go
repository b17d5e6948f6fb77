package fields

import (
	"path"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/hashes"
)

var brackets = strings.NewReplacer("[", ".", "]", "")

// splitPath takes a path such as result.receipts[0].hash.
func splitPath(text string) []string {
	return strings.Split(strings.TrimLeft(brackets.Replace(text), "$."), ".")
}

// fits reports whether a name is one part of a path, in which * stands for any text.
func fits(part, name string) bool {
	if !strings.Contains(part, "*") {
		return part == name || (Key(part) != "" && Key(part) == Key(name))
	}
	pieces := strings.Split(part, "*")
	for i, piece := range pieces {
		pieces[i] = Key(piece)
	}
	matched, _ := path.Match(strings.Join(pieces, "*"), Key(name)) // keys have no other special characters
	return matched
}

// Enter says that the rows to come are the items of the array at a path, which a rule's path may start with.
// It returns the function that ends that.
func (r *Reader) Enter(array string) (leave func()) {
	r.within = splitPath(array + ".*")
	return func() { r.within = nil }
}

// pathOf is where a rule puts a field within a row, or nil.
func (r *Reader) pathOf(field string) []string {
	if r.sources[field].path == "" {
		return nil
	}
	parts := splitPath(r.sources[field].path)
	n := len(r.within)
	if n > 0 && len(parts) > n && parts[n-1] == "*" && slices.EqualFunc(parts[:n-1], r.within[:n-1], fits) {
		return parts[n:]
	}
	return parts
}

func hasStar(parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(part, "*") })
}

// find follows a path to its first value. A name may itself hold dots.
func (r *Reader) find(row Row, parts []string) (Cell, bool) {
	for n := len(parts); n > 0; n-- {
		name := strings.Join(parts[:n], ".")
		if n > 1 && hasStar(parts[:n]) {
			continue
		}
		matches := slices.DeleteFunc(slices.Clone(row), func(c Cell) bool { return !fits(name, c.Name) })
		if i := slices.IndexFunc(matches, func(c Cell) bool { return c.Name == name }); i >= 0 {
			matches = matches[i : i+1]
		}
		for _, c := range matches {
			if n == len(parts) {
				return c, true
			}
			if inner, ok := r.find(r.Children(c), parts[n:]); ok {
				return inner, true
			}
		}
	}
	return Cell{}, false
}

// bind fills in a path's stars from another path, as far as the two run together.
func bind(parts, taken []string) []string {
	parts = slices.Clone(parts)
	for i := 0; i < min(len(parts)-1, len(taken)) && fits(parts[i], taken[i]); i++ {
		parts[i] = taken[i]
	}
	return parts
}

// Pattern spells a path with * for each place in an array, and for a name that is a hash.
func Pattern(parts []string) string {
	parts = slices.Clone(parts)
	for i, part := range parts {
		if isIndex(part) || hashes.HasHex(part, 2*common.HashLength) {
			parts[i] = "*"
		}
	}
	return strings.Join(parts, ".")
}

func isIndex(name string) bool { return strings.Trim(name, "0123456789") == "" }

// IsListed reports whether a path runs with that of the rule for the array of executions, as far as both go.
func (o *Options) IsListed(parts []string) bool {
	if o.ListPath == "" {
		return true
	}
	listed := splitPath(o.ListPath)
	n := min(len(listed), len(parts))
	return slices.EqualFunc(listed[:n], parts[:n], fits)
}
