package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/demo"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

// servedMark starts the config that --serve writes, and shows that the files beside it are the demo's.
const servedMark = "# Written by reckon demo --serve.\n"

const servedConfig = servedMark + `rpc = [%q]
records = [%q, %q]
eas = %q

[flight]
dir = %[3]q

[prices]
dollar_tokens = [%[5]q]
ether = %v
`

const servedInstructions = `%s
endpoint  %s
record    %s
agent     %s

In another terminal, try:
  reckon %[3]s --rpc %[2]s
  reckon check %[3]s --rpc %[2]s --sweep
  reckon doctor --config %[5]s
  reckon %[4]s --config %[5]s
  reckon losses --config %[5]s
  reckon flight list --config %[5]s
  RECKON_AGENT_KEY=$(cat %[6]s) reckon agent --brain rule --policy %[7]s --config %[5]s --execute

ctrl+c stops the chain.
`

// servedFiles are the paths that --serve writes.
type servedFiles struct{ record, log, config, key, policy string }

func serveDemo(cmd *cobra.Command, dir string, asJSON bool) error {
	if dir == "" {
		return errors.New("--serve needs a folder")
	}
	files := servedFiles{
		record: filepath.Join(dir, demoRecord),
		log:    filepath.Join(dir, demoFlight),
		config: filepath.Join(dir, "config.toml"),
		key:    filepath.Join(dir, "guest.key"),
		policy: filepath.Join(dir, "guest-policy.toml"),
	}
	if err := files.refuseToOverwrite(); err != nil {
		return err
	}
	if err := errors.Join(demo.Discard(files.log), os.MkdirAll(dir, 0o700)); err != nil {
		return fmt.Errorf("cannot make the demo's folder: %w", err)
	}
	// The record appears last and whole, so that a script can wait for it.
	unfinished := files.record + ".tmp"
	d, err := demo.Start(unfinished, files.log, time.Now())
	if err != nil {
		return err
	}
	defer d.Close()
	if err := files.writeSettings(d); err != nil {
		return err
	}
	if err := os.Rename(unfinished, files.record); err != nil {
		return err
	}
	if err := files.announce(d, asJSON); err != nil {
		return err
	}
	return d.Run(cmd.Context())
}

// refuseToOverwrite fails if any of the files exists, unless an earlier demo wrote them.
func (f servedFiles) refuseToOverwrite() error {
	if old, _ := os.ReadFile(f.config); bytes.HasPrefix(old, []byte(servedMark)) {
		return nil
	}
	for _, path := range []string{f.record, f.log, f.config, f.key, f.policy} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists and is not the demo's: give --serve another folder", path)
		}
	}
	return nil
}

func (f servedFiles) writeSettings(d *demo.Demo) error {
	settings := fmt.Appendf(nil, servedConfig,
		d.URL(), demoRecord, demoFlight, show.Hex(d.EAS()), show.Hex(d.Token), d.Forensics().EtherUSD)
	key, policy := d.Invite()
	return errors.Join(
		os.WriteFile(f.config, settings, 0o600),
		os.WriteFile(f.key, key, 0o600),
		os.WriteFile(f.policy, policy, 0o600),
	)
}

func (f servedFiles) announce(d *demo.Demo, asJSON bool) error {
	if asJSON {
		return report.WriteValue(os.Stdout, map[string]any{
			"version": report.Version,
			"rpc":     d.URL(),
			"chainId": d.ChainID,
			"agent":   d.Agent(),
			"eas":     d.EAS(),
			"record":  f.record,
			"flight":  f.log,
			"config":  f.config,
			"key":     f.key,
			"policy":  f.policy,
		})
	}
	_, err := fmt.Printf(servedInstructions, demo.Notice, d.URL(), safetext.Line(f.record), show.Hex(d.Agent()),
		safetext.Line(f.config), safetext.Line(f.key), safetext.Line(f.policy))
	return err
}
