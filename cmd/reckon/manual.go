//go:build manual

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"
)

// Under this tag the program only writes its man pages and completions, so no other build links what that needs:
//
//	go run -tags manual ./cmd/reckon DIR
func init() {
	if err := writeManual(os.Args[1:]); err != nil {
		warn(err.Error())
		os.Exit(1)
	}
	os.Exit(0)
}

func writeManual(args []string) error {
	if len(args) != 1 {
		return errors.New("name the folder to write the man pages and completions to")
	}
	man, completions := filepath.Join(args[0], "man"), filepath.Join(args[0], "completions")
	root := rootCommand()
	root.DisableAutoGenTag = true
	if err := errors.Join(os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755)); err != nil {
		return err
	}
	return errors.Join(
		root.GenBashCompletionFileV2(filepath.Join(completions, "reckon.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_reckon")),
		root.GenFishCompletionFile(filepath.Join(completions, "reckon.fish"), true),
		writePages(root, man),
	)
}

// The generator runs a flag and its meaning together, after a switch's default.
var flagParagraph = regexp.MustCompile(`(?m)^(?:\.PP\n)?(\\fB-.*?)(?:\[=\w+\])?\n\t`)

func writePages(cmd *cobra.Command, dir string) error {
	asMarkdown(cmd)
	version, _, _ := strings.Cut(releaseName(), "+") // all of it may not fit the footer
	var page bytes.Buffer
	header := &doc.GenManHeader{Source: "reckon " + version, Manual: "reckon manual"}
	if err := doc.GenMan(cmd, header, &page); err != nil {
		return err
	}
	name := strings.ReplaceAll(cmd.CommandPath(), " ", "-") + ".1"
	err := os.WriteFile(filepath.Join(dir, name), flagParagraph.ReplaceAll(page.Bytes(), []byte(".TP\n$1\n")), 0o644)
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			err = errors.Join(err, writePages(sub, dir))
		}
	}
	return err
}

var literally = strings.NewReplacer("*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`, "]", `\]`).Replace

// asMarkdown keeps the generator from reading help texts as markup, and has each flag name its value as --help does.
func asMarkdown(cmd *cobra.Command) {
	cmd.Long = literally(cmd.Long)
	cmd.Example = strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n")
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		if !strings.Contains(usage, "(default") && !zeroes[f.DefValue] {
			usage += fmt.Sprintf(" (default %s)", f.DefValue)
		}
		f.Usage = literally(usage)
		if value != "" {
			f.DefValue = literally(value)
			f.Value = unquoted{f.Value}
		}
	})
}

var zeroes = map[string]bool{"": true, "false": true, "0": true, "0s": true, "[]": true}

// unquoted hides that a value is a string, which the generator would quote.
type unquoted struct{ pflag.Value }

func (unquoted) Type() string { return "" }
