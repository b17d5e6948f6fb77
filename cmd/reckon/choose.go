package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// choiceFlags are the flags of the commands that work on executions by name.
type choiceFlags struct {
	reconciling
	records []string
	// worded is set by a command that prints what the executions did.
	worded bool
}

func (f *choiceFlags) register(cmd *cobra.Command, flags *shared) {
	f.reconciling = reconciling{named: true, orLast: true, asBefore: true}
	f.reconciling.register(cmd, flags)
	cmd.Flags().StringArrayVar(&f.records, "record", nil,
		"the record's `FILE` (default any argument that is one, the configured one, or the last opened)")
}

// A choice is what the names picked out, or everything if there were no names.
type choice struct {
	engine   *engine.Engine
	rows     []*engine.Row
	rejected []engine.Rejection
	risks    []engine.Risk
	byName   bool
}

// namesRecord is true of a file, standard input and a wallet. Any other argument names an execution.
func namesRecord(arg string) bool {
	_, err := os.Stat(arg)
	isWallet := common.IsHexAddress(arg) && strings.HasPrefix(arg, "0x")
	return err == nil || arg == record.Stdin || isWallet
}

var isRiskID = regexp.MustCompile(`^risk-[0-9a-f]{8}$`).MatchString

func (f *choiceFlags) isLacking(row *engine.Row) bool {
	return row.Result.Verdict == reconcile.Unchecked || (f.worded && row.Result.Unworded())
}

// choose goes by the stored verdicts, which are those that the operator saw. It asks the chain only if one is missing.
func (f *choiceFlags) choose(cmd *cobra.Command, flags *shared, args []string, use func(choice) error) error {
	c, err := flags.load(cmd)
	if err != nil {
		return err
	}
	all, _ := cmd.Flags().GetBool("all") // false for a command that has no such flag
	mayBeRecord := len(args) > 1 || all
	var names []string
	records := f.records
	for i, arg := range args {
		// An id may be spelt like a wallet's name, so a name counts only where nothing else is the record.
		isWallet := i == 0 && mayBeRecord && c.IsName(arg) && !slices.ContainsFunc(args, namesRecord)
		if len(f.records) == 0 && (isWallet || namesRecord(arg)) {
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
		// A risk may come from an action that only a sweep finds.
		o.Risks = slices.ContainsFunc(names, isRiskID)
		o.AllRisks = o.Risks
		o.Sweep = o.Sweep || (o.Risks && !cmd.Flags().Changed("sweep"))
		o.Brief = !f.worded && f.filter == "" && !o.Risks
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
		if o.Sweep || o.Risks || o.Refresh || o.CrossCheck || slices.ContainsFunc(chosen.rows, f.isLacking) {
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
	sourceOf := map[string]string{}
	// isChosen takes all the names that a row or a line goes by.
	isChosen := func(source string, known ...string) bool {
		chosen := !c.byName
		for _, name := range names {
			hash, _, isHash := chains.ParseTx(name)
			matches := slices.Contains(known, name) || (isHash && slices.Contains(known, hash.Hex()))
			if !matches {
				continue
			}
			if other := cmp.Or(sourceOf[name], source); other != source && !isHash {
				err = fmt.Errorf("both %s and %s have %.60q: name one with --record", other, source, name)
			}
			sourceOf[name] = source
			chosen = true
		}
		return chosen
	}
	for i := range s.Rows {
		row := &s.Rows[i]
		landed := cmp.Or(row.Result.Landed, row.Hash())
		if isChosen(row.Execution.Source, row.Execution.ID, row.Hash().Hex(), landed.Hex()) {
			c.rows = append(c.rows, row)
		}
	}
	for _, r := range s.Rejected {
		if isChosen(r.Source, r.ID, "line:"+strconv.Itoa(r.Line)) {
			c.rejected = append(c.rejected, r)
		}
	}
	for _, r := range s.Risks {
		if c.byName && isChosen(triage.RiskSource, r.ID) {
			c.risks = append(c.risks, r)
		}
	}
	for _, name := range names {
		if sourceOf[name] == "" {
			sources := strings.Join(s.Sources, " or ")
			return c, fmt.Errorf("nothing is called %.80q in %s: reckon check lists the ids", name, sources)
		}
	}
	return c, err
}
