package export

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

// A Format writes a snapshot. agents are those that stood in for a missing one.
type Format func(w io.Writer, s *engine.Snapshot, agents []common.Address) error

// Named returns the format with a name or a file's extension, or nil.
func Named(name string) Format {
	write := map[string]func(*bufio.Writer, []entry) error{
		"json":     writeJSON,
		"jsonl":    writeLines,
		"ndjson":   writeLines,
		"csv":      writeCSV,
		"md":       writeMarkdown,
		"markdown": writeMarkdown,
	}[strings.ToLower(name)]
	if write == nil {
		return nil
	}
	return func(w io.Writer, s *engine.Snapshot, agents []common.Address) error {
		// Flush reports the first error of any write.
		out := bufio.NewWriterSize(w, 64<<10)
		return cmp.Or(write(out, entriesOf(s, agents)), out.Flush())
	}
}

func writeLines(out *bufio.Writer, entries []entry) error {
	for _, e := range entries {
		if err := report.WriteValue(out, e); err != nil {
			return err
		}
	}
	return nil
}

func writeJSON(out *bufio.Writer, entries []entry) error {
	fmt.Fprintf(out, `{"version":%d,"executions":[`, report.Version)
	separator := ""
	for _, e := range entries {
		text, err := safetext.Marshal(e)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n%s", separator, text)
		separator = ","
	}
	fmt.Fprint(out, "\n]}\n")
	return nil
}

// A column's text is outside text, unless it is marked as ours.
type column struct {
	name string
	ours bool
	text func(e *entry) string
}

// ifSet is "" for a zero value, and otherwise its text.
func ifSet[T comparable](v T, text func(T) string) string {
	var zero T
	if v == zero {
		return ""
	}
	return text(v)
}

func sprint[T any](v T) string { return fmt.Sprint(v) }

func moment(t time.Time) string {
	return ifSet(t, func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) })
}

func addressText(a common.Address) string { return show.Hex(a) }

func nonceText(n *uint64) string { return fmt.Sprint(*n) }

// markdownHash links the hash to an explorer, if the chain has one.
func markdownHash(e *entry) string {
	if e.Link == "" {
		return ifSet(e.TxHash, func(h common.Hash) string { return "`" + h.Hex() + "`" })
	}
	return fmt.Sprintf("[%s](%s)", show.Short(e.TxHash), e.Link)
}

// chainName is the chain's id, if it has no name that can be read back.
func chainName(e *entry) string {
	if name := chains.Known(e.ChainID).Name; !strings.Contains(name, " ") {
		return name
	}
	return ifSet(e.ChainID, sprint)
}

var (
	idColumn     = column{"id", false, func(e *entry) string { return e.ID }}
	timeColumn   = column{"time", true, func(e *entry) string { return moment(e.Time) }}
	actionColumn = column{"action", false, func(e *entry) string { return e.Action }}
	statusColumn = column{"status", true, func(e *entry) string { return string(e.Status) }}
	agentColumn  = column{"agent", true, func(e *entry) string { return ifSet(e.Agent, addressText) }}
	outcome      = []column{
		{"verdict", true, func(e *entry) string { return string(e.Verdict) }},
		{"reason", false, func(e *entry) string { return e.Reason }},
	}
	actualColumn = column{"actual", false, func(e *entry) string { return e.Actual }}
	feeColumn    = column{"feeText", false, func(e *entry) string { return e.FeeText }}
	// rest is all else that a verdict can depend on.
	rest = slices.Concat([]column{
		{"error", false, func(e *entry) string { return e.Error }},
		{"nonce", true, func(e *entry) string { return ifSet(e.Nonce, nonceText) }},
		{"intent", false, func(e *entry) string { return e.Intent }},
		{"readOnly", true, func(e *entry) string { return ifSet(e.ReadOnly, sprint) }},
	}, claimColumns()[:firstClaimColumns], []column{
		{"expectedOut.asset", true, func(e *entry) string { return e.ExpectedOut.Asset }},
		{"expectedOut.amount", true, func(e *entry) string { return e.ExpectedOut.Amount }},
		{"orderUid", true, func(e *entry) string { return e.OrderUID }},
		{"began", true, func(e *entry) string { return moment(e.Began) }},
		{"afterBlock", true, func(e *entry) string { return ifSet(e.AfterBlock, sprint) }},
		{"swept", false, func(e *entry) string { return e.Swept }},
	}, claimColumns()[firstClaimColumns:])
)

func effectsText(e *entry) string {
	var texts []string
	for _, effect := range e.Effects {
		texts = append(texts, effect.Text)
	}
	return strings.Join(texts, "; ")
}

func writeCSV(out *bufio.Writer, entries []entry) error {
	columns := slices.Concat([]column{
		idColumn,
		timeColumn,
		{"chainId", true, func(e *entry) string { return ifSet(e.ChainID, sprint) }},
		agentColumn,
		actionColumn,
		statusColumn,
		{"txHash", true, func(e *entry) string { return ifSet(e.TxHash, common.Hash.Hex) }},
	}, outcome, []column{
		{"block", true, func(e *entry) string { return ifSet(e.Block, sprint) }},
		{"link", true, func(e *entry) string { return e.Link }},
		{"foundAs", true, func(e *entry) string { return e.Found }},
	}, rest, []column{
		{"landed", true, func(e *entry) string { return string(e.Landed) }},
		actualColumn,
		{"effects", false, effectsText},
		feeColumn,
		{"authorizationNonce", true, func(e *entry) string { return ifSet(e.AuthorizationNonce, common.Hash.Hex) }},
		{"validBefore", true, func(e *entry) string { return ifSet(e.ValidBefore, sprint) }},
		{"entryPoint", true, func(e *entry) string { return ifSet(e.EntryPoint, addressText) }},
		{"operationNonce", true, func(e *entry) string { return e.OperationNonce }},
	})
	w := csv.NewWriter(out)
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i] = c.name
	}
	_ = w.Write(cells) // Error reports it
	for n := range entries {
		for i, c := range columns {
			cells[i] = c.text(&entries[n])
			if !c.ours {
				cells[i] = safetext.Line(cells[i])
			}
			cells[i] = safetext.Cell(cells[i])
		}
		_ = w.Write(cells)
	}
	w.Flush()
	return w.Error()
}

// writeMarkdown puts what people read first, and leaves out the columns that no row uses.
func writeMarkdown(out *bufio.Writer, entries []entry) error { //nolint:unparam // it is one of the formats
	always := []column{idColumn, timeColumn, actionColumn, statusColumn, {"tx hash", true, markdownHash}}
	ifUsed := slices.Concat([]column{actualColumn, feeColumn, {"chain", true, chainName}, agentColumn}, rest)
	isUnused := func(c column) bool {
		return !slices.ContainsFunc(entries, func(e entry) bool { return c.text(&e) != "" })
	}
	columns := slices.Concat(always, outcome, slices.DeleteFunc(ifUsed, isUnused))
	row := func(text func(column) string) {
		for _, c := range columns {
			fmt.Fprint(out, "| ", text(c), " ")
		}
		fmt.Fprintln(out, "|")
	}
	fmt.Fprint(out, "# Transaction log\n\n")
	row(func(c column) string { return c.name })
	row(func(column) string { return "---" })
	for n := range entries {
		row(func(c column) string {
			if c.ours {
				return c.text(&entries[n])
			}
			return safetext.Markdown(safetext.Line(c.text(&entries[n])))
		})
	}
	return nil
}
