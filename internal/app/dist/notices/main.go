// Notices prints the licences of all that some programs link. It is run from the module's root:
//
//	go run ./internal/app/dist/notices v1.2.3 linux/amd64=./cmd/reckon js/wasm=./internal/flight/page/wasm
//
// It fails on a module with no licence, and on GPL code that nobody has looked at.
package main

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/template"
)

//go:embed notices.txt
var layout string

func main() {
	if err := run(os.Stdout, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "notices:", err)
		os.Exit(1)
	}
}

func run(w io.Writer, args []string) error {
	if len(args) < 2 {
		return errors.New("give the version, then each program as OS/ARCH=PACKAGE")
	}
	modules, err := linked(args[1:])
	if err != nil {
		return err
	}
	var faults []error
	for _, m := range modules {
		faults = append(faults, m.readLicences(), m.findGPL())
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	platform, _, _ := strings.Cut(args[1], "=")
	out := bufio.NewWriter(w)
	values := map[string]any{"Version": args[0], "Platform": platform, "Modules": modules}
	err = template.Must(template.New("").Parse(layout)).Execute(out, values)
	return errors.Join(err, out.Flush())
}
