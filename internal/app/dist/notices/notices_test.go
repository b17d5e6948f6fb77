package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

// noticesOf writes them for a program that links example.com/lib/used, from a module with these other files.
func noticesOf(t *testing.T, files map[string]string) (string, error) {
	tree := fstest.MapFS{
		"go.mod": {
			Data: []byte("module app\ngo 1.26\nrequire example.com/lib v1.0.0\nreplace example.com/lib => ./lib\n"),
		},
		"main.go":          {Data: []byte("package main\nimport _ \"example.com/lib/used\"\nfunc main() {}\n")},
		"lib/go.mod":       {Data: []byte("module example.com/lib\n")},
		"lib/used/used.go": {Data: []byte("package used\n")},
	}
	for name, text := range files {
		tree["lib/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", tree); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := run(&out, []string{"v1.2.3", "linux/arm64=."})
	return out.String(), err
}

const gplHeader = "// under the terms of the GNU\n// General Public License\n\n"

func TestOnlyWhatIsLinkedIsListed(t *testing.T) {
	text, err := noticesOf(t, map[string]string{
		"LICENSE.md": "the root's terms", "NOTICE": "a notice", "used/COPYING": "the package's terms",
		"unused/LICENSE": "other terms", "unused/a.go": gplHeader + "package unused",
		"used/a_darwin.go": gplHeader + "package used",
	})
	if err != nil || strings.Contains(text, "other terms") {
		t.Fatalf("%v:\n%s", err, text)
	}
	for _, want := range []string{
		"v1.2.3, linux/arm64", "The Go Authors", "example.com/lib v1.0.0, replaced by ./lib", "the root's terms",
		"a notice", "the package's terms",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func TestWhatFailsTheBuild(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"example.com/lib v1.0.0 has no licence file": {"NOTICE": "a notice", "used/LICENSE": "for a part"},
		"example.com/lib is under the GPL":           {"COPYING": "\n  GNU GENERAL PUBLIC LICENSE\n"},
		"example.com/lib/used/a_linux.go has a GPL notice": {
			"LICENSE": "terms", "used/a_linux.go": gplHeader + "package used",
		},
		"example.com/lib/used/b.go has a GPL notice": {
			"LICENSE": "terms", "used/b.go": "// SPDX-License-Identifier: AGPL-3.0-only\n\npackage used",
		},
	} {
		if text, err := noticesOf(t, files); err == nil || !strings.Contains(err.Error(), want) || text != "" {
			t.Errorf("got %v and %d bytes, want %q", err, len(text), want)
		}
	}
}
