package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// choosing are the flags of the commands that work on executions by name.
type choosing struct {
	reconciling
	records []string
}

func (f *choosing) register(cmd *cobra.Command, flags *shared) {
	f.reconciling = reconciling{named: true, orLast: true, asBefore: true}
	f.reconciling.register(cmd, flags)
	cmd.Flags().StringArrayVar(&f.records, "record", nil, "the record's `FILE` (default any argument that is one, the configured one, or the last opened)")
}

// A choice is what some names picked out, or with none all that there is.
type choice struct {
	engine   *engine.Engine
	rows     []*engine.Row
	rejected []engine.Rejection
	byName   bool
}

// choose goes by the stored verdicts, which are those that the operator saw. It asks the chain only for want of one.
func (f *choosing) choose(cmd *cobra.Command, flags *shared, args []string, use func(choice) error) error {
	var names []string
	records, named := f.records, len(f.records) > 0
	for _, arg := range args {
		if _, err := os.Stat(arg); !named && (err == nil || arg == record.Stdin || (common.IsHexAddress(arg) && strings.HasPrefix(arg, "0x"))) {
			records = append(records, arg)
		} else {
			names = append(names, arg)
		}
	}
	return f.run(cmd, flags, records, func(c *config.Config, o engine.Options) error {
		if !o.HasRecord() && o.Since.IsZero() {
			return errors.New("there is no record to look in: name its file beside the id")
		}
		if !cmd.Flags().Changed("sweep-grace") {
			o.SweepGrace = 0 // the agent halts on a new action at once, and names it to be acknowledged
		}
		e, _, err := investigator.WithEngine(o, usualSettings(c))
		if err != nil {
			return err
		}
		defer e.Close()
		s, err := e.Recall(cmd.Context())
		if err != nil {
			return err
		}
		chosen, err := pick(f.narrow(c, s), names)
		if o.Sweep || o.Refresh || o.CrossCheck || slices.ContainsFunc(chosen.rows, func(row *engine.Row) bool { return row.Result.Verdict == reconcile.Unchecked }) {
			if s, err = e.Check(cmd.Context()); err != nil {
				return err
			}
			chosen, err = pick(f.narrow(c, s), names)
		}
		chosen.engine = e
		if err != nil {
			return err
		}
		return use(chosen)
	})
}

// pick takes an id, a hash or its link, or for a rejected line its id or line:N.
func pick(s *engine.Snapshot, names []string) (c choice, err error) {
	c.byName = len(names) > 0
	found := map[string]string{}
	take := func(source string, known ...string) (wanted bool) {
		for _, name := range names {
			if hash, _, ok := chains.ParseTx(name); slices.Contains(known, name) || (ok && slices.Contains(known, hash.Hex())) {
				if other := cmp.Or(found[name], source); other != source && !ok {
					err = fmt.Errorf("both %s and %s have %.60q: name one with --record", other, source, name)
				}
				found[name], wanted = source, true
			}
		}
		return wanted || !c.byName
	}
	for i := range s.Rows {
		if row := &s.Rows[i]; take(row.Execution.Source, row.Execution.ID, row.Hash().Hex(), cmp.Or(row.Result.Landed, row.Hash()).Hex()) {
			c.rows = append(c.rows, row)
		}
	}
	for _, r := range s.Rejected {
		if take(r.Source, r.ID, "line:"+strconv.Itoa(r.Line)) {
			c.rejected = append(c.rejected, r)
		}
	}
	for _, name := range names {
		if found[name] == "" {
			return c, fmt.Errorf("nothing is called %.80q in %s: reckon check lists the ids", name, strings.Join(s.Sources, " or "))
		}
	}
	return c, err
}
