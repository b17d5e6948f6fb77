// Build packs the verifier page into one file. It is run from the module's root:
//
//	go run ./internal/flight/page/build verify.html
//
// The same sources and Go version give the same bytes.
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const home = "./internal/flight/page/"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "page:", err)
		os.Exit(1)
	}
}

func run(paths []string) error {
	if len(paths) == 0 {
		return errors.New("name the files to write")
	}
	program, err := compile()
	if err != nil {
		return err
	}
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	// Go's half of the bridge must come from the version that compiled the other.
	bridge, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(goroot)), "lib", "wasm", "wasm_exec.js"))
	if err != nil {
		return err
	}
	html, err := assemble(os.DirFS(home+"web"), string(bridge), program)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := os.WriteFile(path, html, 0o644); err != nil {
			return err
		}
	}
	fmt.Printf("%s: %.1f MB, SHA-256 %x\n", paths[0], float64(len(html))/1e6, sha256.Sum256(html))
	return nil
}

// compile returns the WebAssembly, gzipped and in base64.
func compile() (string, error) {
	dir, err := os.MkdirTemp("", "reckon-page-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "verify.wasm")
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, home+"wasm")
	cmd.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "CGO_ENABLED=0")
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("compiling to WebAssembly: %w", err)
	}
	wasm, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err = zip.Write(wasm)
	err = errors.Join(err, zip.Close())
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}
