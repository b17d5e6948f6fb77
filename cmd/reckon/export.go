package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/export"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/report"
)

func exportCommand(flags *shared) *cobra.Command {
	own := reconciling{orWallet: true, orPipe: true}
	var name, path string
	cmd := &cobra.Command{
		Use:   "export [RECORD... | WALLET...]",
		Short: "Write records and their verdicts as JSON, CSV or a Markdown log",
		Long: "Reconcile records, and write them with their verdicts as JSON, JSON Lines, CSV or a Markdown log.\n" +
			"Given a wallet, start a record from what it did.\n" +
			"An export opens again as a record, with the same verdicts. Exits 3 if a line was rejected, and so\n" +
			"left out, or an execution is unchecked, or a sweep has gaps.",
		Example: examples(
			"reckon export agent.jsonl --rpc https://… --out transactions.md",
			"reckon export agent.jsonl --format csv",
			"reckon export 0xWALLET --since 7d --out agent.jsonl",
		),
		RunE: func(cmd *cobra.Command, records []string) error {
			format, err := exportFormat(name, path, flags.json)
			if err != nil {
				return err
			}
			if _, err := os.Lstat(path); err == nil {
				return fmt.Errorf("%s exists, and may be a record: name a new file, or redirect the output", path)
			}
			return own.run(cmd, flags, records, func(c *config.Config, o engine.Options) error {
				s, err := own.reconcile(cmd.Context(), c, o, usualSettings(c))
				if err != nil {
					return err
				}
				warnOfGaps(s)
				for _, coverage := range s.Sweeps {
					warn(strings.Join(checkreport.Sweep(coverage), "\n"))
				}
				// Part of a wallet's past would pass for its record, and the file would block the next try.
				if len(s.Wallets) > 0 && path != "" && s.Incomplete() {
					if s.HasGaps() && !s.Asked.AllowGaps {
						warn(path + " was not written, since it might lack some of the wallet's actions")
					} else {
						warn(path + " was not written: run it again once the endpoint answers")
					}
					return exitCode(report.ExitUnchecked)
				}
				writeExport := func(out *os.File) error { return format(out, s, c.Policy.Agents) }
				if err := writeTo(path, writeExport); err != nil {
					return fmt.Errorf("cannot write the export: %w", err)
				}
				if s.Incomplete() {
					return exitCode(report.ExitUnchecked)
				}
				return nil
			})
		},
	}
	own.register(cmd, flags)
	cmd.Flags().StringVar(&name, "format", "",
		"the `FORMAT`: json, jsonl, csv or md (default by the extension of --out, else json)")
	cmd.Flags().StringVarP(&path, "out", "o", "", "write to a new `FILE`")
	return cmd
}

// exportFormat goes by --format, then --json, and then the extension of --out.
func exportFormat(name, path string, asJSON bool) (export.Format, error) {
	if asJSON {
		name = cmp.Or(name, "json")
	}
	extension := strings.TrimPrefix(filepath.Ext(path), ".")
	format := export.Named(cmp.Or(name, extension, "json"))
	switch {
	case format == nil && name == "":
		const advice = "end it in .json, .jsonl, .csv or .md, or pass --format"
		return nil, errors.New("--out: its extension names no format: " + advice)
	case format == nil:
		return nil, errors.New("--format: give json, jsonl, csv or md")
	case asJSON && !strings.Contains(strings.ToLower(name), "json"):
		return nil, errors.New("give either --json or another --format")
	}
	return format, nil
}

// writeTo makes a new file, and leaves none if that fails. With no path it uses standard output.
func writeTo(path string, write func(*os.File) error) error {
	if path == "" {
		return write(os.Stdout)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
