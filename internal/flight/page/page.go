// Package page holds the verifier page: one HTML file that checks a flight proof in a browser.
//
// web has its markup, styles and scripts, verifier its logic, wasm the program that
// joins the two, and build the tool that packs them into one file.
package page

import (
	"embed"
	"sync"
)

// The folder's .gitignore gives the pattern something to match before the page is built.
//
//go:embed all:built
var built embed.FS

var html = sync.OnceValue(func() []byte {
	text, _ := built.ReadFile("built/verify.html") // it can only be absent
	return text
})

// HTML is the page, or nil if make page had not been run when this program was compiled. It must not be changed.
func HTML() []byte { return html() }
