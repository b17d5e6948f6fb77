package release

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
)

// A listing has one fact a line, as "path: fact". A path is how an outside program gets to something.
//
// Such a program cannot name an internal or unexported type, so the listing does not either. It writes "hidden", and
// lists the type's members under each path that leads to it. A hidden type can thus be moved or renamed freely.
const (
	// A field can be a key in a composite literal. A selector is a field that can only be selected.
	field    = "field"
	selector = "selector"
	// A method can be called on a value too.
	method        = "method"
	pointerMethod = "pointer method"
)

// publicPackages loads the packages of a checkout that another module can import.
func publicPackages(t *testing.T, dir string) []*types.Package {
	t.Helper()
	paths := slices.DeleteFunc(goList(t, dir, "./..."), func(path string) bool { return !isPublic(path) })
	exportFiles := map[string]string{}
	for _, line := range goList(t, dir, append([]string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...) {
		path, file, _ := strings.Cut(line, " ")
		exportFiles[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exportFiles[path])
	})
	var packages []*types.Package
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		testkit.Must(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

func goList(t *testing.T, dir string, args ...string) []string {
	t.Helper()
	var problems strings.Builder
	list := exec.Command("go", append([]string{"list"}, args...)...)
	list.Dir = dir
	list.Stderr = &problems
	out, err := list.Output()
	if err != nil {
		t.Fatalf("go list in %s: %v\n%s", dir, err, &problems)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func isPublic(importPath string) bool {
	path := strings.TrimPrefix(importPath, ownModule)
	folders := strings.Split(path, "/")
	isPrivate := slices.Contains(folders, "internal") || slices.Contains(folders, "node_modules")
	return !isPrivate && !within(path, "cmd") && !within(path, "test")
}

// A lister writes a listing.
type lister struct {
	lines []string
	// names has the public name of each of the module's types that has one.
	names map[*types.TypeName]string
	// open has the hidden types on the present path, so that a recursive type ends.
	open []*types.Named
}

// listAPI describes the exported names for which include is true. A type with no such name counts as hidden.
func listAPI(packages []*types.Package, include func(name string) bool) []string {
	var objects []types.Object
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			object := pkg.Scope().Lookup(name)
			if object.Exported() && include(qualified(object)) {
				objects = append(objects, object)
			}
		}
	}
	l := lister{names: publicNames(objects)}
	for _, object := range objects {
		l.object(object)
	}
	slices.Sort(l.lines)
	return slices.Compact(l.lines)
}

// publicNames gives a type its first name, whether that is an alias or not, so that it can move behind an alias.
func publicNames(objects []types.Object) map[*types.TypeName]string {
	names := map[*types.TypeName]string{}
	for _, object := range objects {
		_, isType := object.(*types.TypeName)
		named, isNamed := types.Unalias(object.Type()).(*types.Named)
		if isType && isNamed && isOwn(named) && names[named.Obj()] == "" {
			names[named.Obj()] = qualified(object)
		}
	}
	return names
}

func qualified(object types.Object) string {
	if object.Pkg() == nil {
		return object.Name()
	}
	return strings.TrimPrefix(object.Pkg().Path(), ownModule) + "." + object.Name()
}

func isOwn(named *types.Named) bool {
	pkg := named.Obj().Pkg()
	return pkg != nil && strings.HasPrefix(pkg.Path(), ownModule)
}

func (l *lister) add(path string, fact ...string) {
	l.lines = append(l.lines, path+": "+strings.Join(fact, " "))
}

func (l *lister) object(object types.Object) {
	path := qualified(object)
	switch object := object.(type) {
	case *types.Const:
		l.add(path, "const", l.write(path, object.Type(), received), "=", object.Val().ExactString())
	case *types.Var:
		l.add(path, "var", l.write(path, object.Type(), received))
	case *types.Func:
		l.add(path, l.write(path, object.Type(), received))
	case *types.TypeName:
		named, isNamed := types.Unalias(object.Type()).(*types.Named)
		if isNamed && l.names[named.Obj()] == path {
			l.definition(path, named, received)
		} else {
			l.add(path, "alias of", l.write(path, object.Type(), received))
		}
	}
}

// A direction says whether an outside program gets a value, or only has to give one.
type direction bool

const (
	received direction = true
	given    direction = false
)

// definition lists what a named type is made of, and the members of one that a program can get hold of.
func (l *lister) definition(path string, named *types.Named, dir direction) {
	kind := "type"
	if named.TypeArgs().Len() == 0 {
		kind += l.typeParams(path, named.TypeParams())
	}
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		l.add(path, kind, "struct")
	case *types.Interface:
		if l.isSealed(underlying) {
			l.add(path, kind, "sealed interface")
			break
		}
		// All methods are on one line, since one more breaks the interface's implementers.
		l.add(path, kind, l.write(path, underlying, dir))
		return
	default:
		l.add(path, kind, l.write(path+"[]", underlying, dir))
	}
	if dir == received {
		l.members(path, named)
	}
}

// isSealed reports whether an outside program cannot implement an interface, since it cannot spell some method.
func (l *lister) isSealed(iface *types.Interface) bool {
	for m := range iface.Methods() {
		probe := lister{names: l.names, open: slices.Clone(l.open)}
		probe.write("", m.Type(), given)
		hasHiddenType := len(probe.lines) > 0
		if !m.Exported() || hasHiddenType {
			return true
		}
	}
	return false
}

// members lists a type's exported fields and methods, promoted ones included.
func (l *lister) members(path string, named *types.Named) {
	isPublic := l.names[named.Obj()] != ""
	if isPublic && types.Comparable(named) {
		l.add(path, "comparable")
	}
	for _, name := range memberNames(named) {
		memberPath := path + "." + name
		member, route, _ := types.LookupFieldOrMethod(named, true, nil, name)
		onValue, _, _ := types.LookupFieldOrMethod(named, false, nil, name)
		_, isField := member.(*types.Var)
		var kind string
		switch {
		case member == nil:
			continue // two embedded types have the name
		case isField && isPublic && len(route) == 1:
			kind = field
		case isField:
			kind = selector
		case onValue != nil:
			kind = method
		default:
			kind = pointerMethod
		}
		l.add(memberPath, kind, l.write(memberPath, member.Type(), received))
	}
}

// memberNames has the exported names of the fields and methods of a type, and of all that it embeds.
func memberNames(named *types.Named) []string {
	var names []string
	for _, receiver := range []types.Type{named, types.NewPointer(named)} {
		for m := range types.NewMethodSet(receiver).Methods() {
			names = append(names, m.Obj().Name())
		}
	}
	names = append(names, fieldNames(named, map[*types.Struct]bool{})...)
	names = slices.DeleteFunc(names, func(name string) bool { return !token.IsExported(name) })
	slices.Sort(names)
	return slices.Compact(names)
}

func fieldNames(t types.Type, seen map[*types.Struct]bool) []string {
	if pointer, isPointer := types.Unalias(t).(*types.Pointer); isPointer {
		t = pointer.Elem()
	}
	fields, isStruct := t.Underlying().(*types.Struct)
	if !isStruct || seen[fields] {
		return nil
	}
	seen[fields] = true
	var names []string
	for f := range fields.Fields() {
		names = append(names, f.Name())
		if f.Embedded() {
			names = append(names, fieldNames(f.Type(), seen)...)
		}
	}
	return names
}

var chanPrefixes = map[types.ChanDir]string{
	types.SendRecv: "chan ",
	types.SendOnly: "chan<- ",
	types.RecvOnly: "<-chan ",
}

// write spells a type without parameter names, and lists the hidden types in it.
func (l *lister) write(path string, t types.Type, dir direction) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return l.named(path, t, dir)
	case *types.Basic:
		return types.Typ[t.Kind()].Name() // byte is uint8
	case *types.TypeParam:
		return fmt.Sprint("T", t.Index())
	case *types.Pointer:
		return "*" + l.write(path, t.Elem(), dir)
	case *types.Slice:
		return "[]" + l.write(path, t.Elem(), dir)
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), l.write(path, t.Elem(), dir))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", l.write(path+"[key]", t.Key(), dir), l.write(path, t.Elem(), dir))
	case *types.Chan:
		return chanPrefixes[t.Dir()] + l.write(path, t.Elem(), received)
	case *types.Signature:
		return l.signature(path, t, dir)
	case *types.Struct:
		return l.unnamedStruct(path, t)
	case *types.Interface:
		return l.unnamedInterface(path, t, dir)
	}
	return t.String()
}

func (l *lister) named(path string, named *types.Named, dir direction) string {
	name := qualified(named.Obj())
	if isOwn(named) {
		name = l.names[named.Obj()]
	}
	if name == "" {
		l.hidden(path, named, dir)
		return "hidden"
	}
	var args []string
	for i := range named.TypeArgs().Len() {
		args = append(args, l.write(fmt.Sprintf("%s[%d]", path, i), named.TypeArgs().At(i), received))
	}
	if len(args) > 0 {
		name += "[" + strings.Join(args, ", ") + "]"
	}
	return name
}

func (l *lister) hidden(path string, named *types.Named, dir direction) {
	if slices.ContainsFunc(l.open, func(open *types.Named) bool { return types.Identical(open, named) }) {
		return
	}
	l.open = append(l.open, named)
	l.definition(path, named, dir)
	l.open = l.open[:len(l.open)-1]
}

func (l *lister) signature(path string, s *types.Signature, dir direction) string {
	params := l.tuple(path+"(param %d)", s.Params(), !dir)
	if s.Variadic() {
		last := len(params) - 1
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := fmt.Sprintf("func%s(%s)", l.typeParams(path, s.TypeParams()), strings.Join(params, ", "))
	results := l.tuple(path+"(result %d)", s.Results(), dir)
	if len(results) > 0 {
		text += " (" + strings.Join(results, ", ") + ")"
	}
	return text
}

func (l *lister) tuple(pathFormat string, tuple *types.Tuple, dir direction) []string {
	var list []string
	for i := range tuple.Len() {
		list = append(list, l.write(fmt.Sprintf(pathFormat, i), tuple.At(i).Type(), dir))
	}
	return list
}

func (l *lister) typeParams(path string, params *types.TypeParamList) string {
	var constraints []string
	for param := range params.TypeParams() {
		constraints = append(constraints, l.write(path+"[constraint]", param.Constraint(), given))
	}
	if len(constraints) == 0 {
		return ""
	}
	return "[" + strings.Join(constraints, ", ") + "]"
}

// unnamedStruct has every field and tag, since a program can spell the same type.
func (l *lister) unnamedStruct(path string, s *types.Struct) string {
	var fields []string
	for i := range s.NumFields() {
		f := s.Field(i)
		text := f.Name() + " " + l.write(path+"."+f.Name(), f.Type(), received) + " " + s.Tag(i)
		fields = append(fields, strings.TrimSpace(text))
	}
	return "struct{" + strings.Join(fields, "; ") + "}"
}

func (l *lister) unnamedInterface(path string, iface *types.Interface, dir direction) string {
	if !iface.IsMethodSet() {
		return iface.String() // a constraint
	}
	var methods []string
	for m := range iface.Methods() {
		methods = append(methods, m.Name()+strings.TrimPrefix(l.write(path+"."+m.Name(), m.Type(), dir), "func"))
	}
	return "interface{" + strings.Join(methods, "; ") + "}"
}
