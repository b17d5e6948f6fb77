package main

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/reckon/reckon/palette"
)

// endsElement matches what would end an inline script or style early, or keep it from ending.
var endsElement = regexp.MustCompile(`(?i)</script|</style|<!--`)

// assemble fills in index.html from the other files in web.
func assemble(web fs.FS, bridge, program string) ([]byte, error) {
	var failed error
	read := func(name string) string {
		text, err := fs.ReadFile(web, name)
		failed = errors.Join(failed, err)
		// A browser hashes an element after it has normalised the line ends.
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	index := read("index.html")
	style := colours() + read("style.css")
	script := read("draw.js") + read("form.js") + read("main.js")
	worker := bridge + read("worker.js")
	if failed != nil {
		return nil, failed
	}
	if found := endsElement.FindString(style + script + worker); found != "" {
		return nil, fmt.Errorf("a script or style has %q, which cannot be inlined", found)
	}
	return []byte(strings.NewReplacer(
		"{{policy}}", policy(style, script),
		"{{style}}", style,
		"{{script}}", script,
		"{{worker}}", worker,
		"{{program}}", program,
	).Replace(index)), nil
}

// policy lets only this style and script run, and nothing be loaded or parsed as HTML.
// It cannot name the endpoint, which the visitor has yet to choose: the worker holds requests to that.
func policy(style, script string) string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return strings.Join([]string{
		"default-src 'none'", "style-src " + hash(style), "script-src " + hash(script) + " 'wasm-unsafe-eval'",
		"worker-src blob:", "connect-src http: https:", "img-src data:", "base-uri 'none'", "form-action 'none'",
		"require-trusted-types-for 'script'", "trusted-types worker",
	}, "; ")
}

// colours are the console's, as CSS variables.
func colours() string {
	variables := func(t palette.Theme) (css string) {
		for role := palette.Teal; role <= palette.Ink; role++ {
			css += fmt.Sprintf(" --%s: %s;", role, t.RGB(role, palette.True))
		}
		return ":root {" + css + " }"
	}
	return variables(palette.Light()) + "\n@media (prefers-color-scheme: dark) { " + variables(palette.Dark()) + " }\n"
}
