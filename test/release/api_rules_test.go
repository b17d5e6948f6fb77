package release

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
)

// sampleModule is an internal package and, after the dashes, a public one that imports it.
const sampleModule = `package inner
type Receipt struct { Logs []Log; Next *Receipt }
func (r *Receipt) Fee() int { return 0 }
type Log struct { Data []byte }
type Block struct { Number int }
type Head struct { Hash string }
-----
package outer
import inner "internal/chain"
const Limit = 10
var ErrBad error
type Verdict string
const Confirmed Verdict = "confirmed"
type base struct { ID string }
func (b base) Key() string { return "" }
type Evidence struct { base; Receipt *inner.Receipt; Note string }
func (e *Evidence) Clear() {}
type Point struct { X int }
func (p Point) Norm() int { return 0 }
type Source interface { Read() string }
type engine interface { Load() inner.Block }
func Judge(block *inner.Block, ids ...string) Verdict { return "" }
func Run(e engine) {}
func Follow(each func(inner.Head)) {}
func First[T any](list []T) T { return list[0] }
`

// samplePackages compiles the sample after some replacements, given as old, new, old, new.
func samplePackages(t *testing.T, replacements ...string) []*types.Package {
	t.Helper()
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(sampleModule, replacements[i]) {
			t.Fatalf("the sample has no %q", replacements[i])
		}
	}
	sources := strings.NewReplacer(replacements...).Replace(sampleModule)
	innerSource, outerSource, _ := strings.Cut(sources, "-----")
	outer := compileSample(t, "outer", outerSource, importFunc(func(path string) (*types.Package, error) {
		return compileSample(t, path, innerSource, nil), nil
	}))
	return []*types.Package{outer}
}

type importFunc func(path string) (*types.Package, error)

func (f importFunc) Import(path string) (*types.Package, error) { return f(path) }

func compileSample(t *testing.T, path, source string, imports types.Importer) *types.Package {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path+".go", source, 0)
	testkit.Must(t, err)
	config := types.Config{Importer: imports}
	pkg, err := config.Check(ownModule+path, files, []*ast.File{file}, nil)
	testkit.Must(t, err)
	return pkg
}

func TestWhatBreaksAnAPI(t *testing.T) {
	t.Parallel()
	released := listAPI(samplePackages(t), everyName)
	for _, c := range []struct{ old, new, want string }{
		{"func Run(e engine) {}", "", "Run is gone"},
		{"Limit = 10", "Limit = 11", "Limit has changed"},
		{"Limit = 10", "Limit int = 10", "Limit has changed"},
		{"const Limit", "var Limit", "Limit has changed"},
		{`"confirmed"`, `"ok"`, "Confirmed has changed"},
		{"ErrBad error", "ErrBad string", "ErrBad has changed"},
		{"ids ...string", "ids []string", "Judge has changed"},
		{"[T any]", "[T comparable]", "First has changed"},
		{"; Note string", "", "Evidence.Note is gone"},
		{"Note string", "Note []byte", "Evidence.Note has changed"},
		{"{ ID string }", "{ id string }", "Evidence.ID is gone"},
		{"Key()", "key()", "Evidence.Key is gone"},
		{"(p Point)", "(p *Point)", "Point.Norm has changed"},
		{"{ X int }", "{ X int; more []int }", "Point has changed"},
		{"{ X int }", "{ xy }; type xy struct { X int }", "Point.X has changed"},
		{"Read() string", "Read() string; Close()", "Source has changed"},
		{"Logs []Log", "Events []Log", "Evidence.Receipt.Logs is gone"},
		{"Data []byte", "Data string", "Evidence.Receipt.Logs.Data has changed"},
		{"Fee() int", "Fee() uint", "Evidence.Receipt.Fee has changed"},
		{"Hash string", "Root string", "Follow(param 0)(param 0).Hash is gone"},
	} {
		problems := strings.Join(breaks(released, samplePackages(t, c.old, c.new)), "\n")
		if !strings.Contains(problems, "outer."+c.want) {
			t.Errorf("with %q for %q, want %q in:\n%s", c.new, c.old, c.want, problems)
		}
	}
}

func TestWhatKeepsAnAPI(t *testing.T) {
	t.Parallel()
	released := listAPI(samplePackages(t), everyName)
	for name, replacements := range map[string][]string{
		"a new name":                     {"var ErrBad", "func Added() {}; var ErrBad"},
		"a new field":                    {"Note string", "Note, Added string"},
		"a new field in a hidden type":   {"Data []byte", "Data, Added []byte"},
		"a parameter's name":             {"ids ...string", "names ...string"},
		"a moved internal package":       {"internal/chain", "internal/evm/chains"},
		"a renamed hidden type":          {"[]Log", "[]Event", "type Log", "type Event"},
		"a public name for a hidden one": {"var ErrBad", "type Log = inner.Log; var ErrBad"},
		"a type moved behind an alias": {
			"type Verdict string", "type Verdict = inner.V", "type Log", "type V string; type Log",
		},
		"a promoted field made direct":  {"Note string", "Note, ID string"},
		"a receiver made a value":       {"(e *Evidence)", "(e Evidence)"},
		"a type that is only passed in": {"Number int", "Height int"},
		"an interface that is sealed":   {"Load() inner.Block", "Fetch() *inner.Block"},
	} {
		if problems := breaks(released, samplePackages(t, replacements...)); len(problems) > 0 {
			t.Errorf("%s counts as a break: %q", name, problems)
		}
	}
}
