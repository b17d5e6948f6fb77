package checkreport

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// Markdown is a report on one execution, for someone who has no reckon. It names no endpoint's URL.
func Markdown(row *engine.Row) string {
	var b strings.Builder
	e, r := row.Execution, row.Result
	text := func(s string) string { return safetext.Markdown(safetext.Line(s)) }
	code := func(v interface{ Bytes() []byte }) string { return "`" + show.Hex(v) + "`" }
	section := func(title string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(&b, "\n## %s\n\n- %s\n", title, strings.Join(items, "\n- "))
		}
	}
	fmt.Fprintf(&b, "# %s: %s\n\n", r.Verdict, text(safetext.Clip(strings.TrimSuffix(e.ID+", "+Title(row), ", "), 200)))
	fmt.Fprintf(&b, "%s\n\n", text(paint.Sentence(r.Reason)))
	if advice := Advice(row); advice != "" {
		fmt.Fprintf(&b, "**%s**\n\n", advice)
	}
	b.WriteString("| | Reported | Chain |\n|---|---|---|\n")
	for _, aspect := range Comparison(row) {
		fmt.Fprintf(&b, "| %s | %s | %s |\n", aspect.Name, text(aspect.Reported), text(aspect.Chain))
	}

	var effects, facts, path, tried, related, notes []string
	for _, effect := range r.Effects {
		effects = append(effects, text(effect.Text))
	}
	if row.ChainID != 0 {
		facts = append(facts, fmt.Sprintf("chain: %s (id %d)", chains.Known(row.ChainID).Name, row.ChainID))
	}
	for _, fact := range Facts(row) {
		facts = append(facts, fact.Kind+": "+text(fact.Text))
	}
	if link := chains.TxLink(row.ChainID, cmp.Or(r.Landed, e.TxHash)); link != "" && row.Hash() != (common.Hash{}) {
		facts = append(facts, "explorer: <"+link+">")
	}
	if !row.CheckedAt.IsZero() {
		facts = append(facts, "checked: "+show.Time(row.CheckedAt))
	}
	for _, hop := range r.Path {
		path = append(path, strings.TrimSpace(hop.Role+": "+code(hop.Address)+" "+text(hop.Name)))
	}
	for _, t := range r.Tried {
		outcome := "does not hold"
		if t.Holds {
			outcome = "holds"
		}
		tried = append(tried, fmt.Sprintf("%s %s: %s", t.Method, outcome, text(t.Detail)))
	}
	for _, relation := range r.Related {
		related = append(related, text(relation.Text)+": "+code(relation.TxHash))
	}
	for _, note := range NotesOn(row) {
		notes = append(notes, text(note))
	}
	section("Effects", effects)
	section("Evidence", facts)
	section("Path", path)
	section("Attribution", tried)
	section("Related", related)
	section("Triage", notes)
	b.WriteString("\n## Check it yourself\n\n")
	b.WriteString("With Foundry's `cast`, and `ETH_RPC_URL` set to an endpoint that you trust:\n\n")
	fmt.Fprintf(&b, "```sh\n%s```\n", castCommands(row))
	return b.String()
}

// castCommands is made only of our own words, numbers and hex, so that it is safe to paste into a shell.
func castCommands(row *engine.Row) string {
	var b strings.Builder
	e, r := row.Execution, row.Result
	add := func(purpose, format string, args ...any) {
		fmt.Fprintf(&b, "# %s\n%s\n", purpose, fmt.Sprintf(format, args...))
	}
	actor := e.Agent
	if r.Attribution != nil {
		actor = r.Attribution.Agent
	}
	chain := "The chain"
	if row.ChainID != 0 {
		chain += fmt.Sprint(", which should be ", row.ChainID)
	}
	add(chain, "cast chain-id")
	if e.HasHash() && e.TxHash != r.Landed {
		const purpose = "The reported hash has no receipt, so this prints null"
		add(purpose, "cast rpc eth_getTransactionReceipt %s", show.Hex(e.TxHash))
	}
	if r.Landed != (common.Hash{}) {
		add("Its sender and its calldata", "cast tx %s", show.Hex(r.Landed))
		add(fmt.Sprintf("Its status and its logs, in block %d", r.Block), "cast receipt %s --async", show.Hex(r.Landed))
		if c := e.Claim; c != nil && c.Token != (common.Address{}) && actor != (common.Address{}) {
			event := "Transfer"
			parties := show.Hex(actor)
			to := c.To
			if c.Kind == reconcile.TokenApproval {
				event = "Approval"
			} else if c.Kind == reconcile.TokenReceive || c.To == actor {
				parties, to = "'' "+parties, actor
			}
			const purpose = "What the token logged of the agent there. The claim is %s base units (%#x) for %s"
			const logs = "cast logs --from-block %d --to-block %[1]d --address %s " +
				"'%s(address indexed,address indexed,uint256)' %s"
			comment := fmt.Sprintf(purpose, c.Amount, c.Amount, show.Hex(to))
			add(comment, logs, r.Block, show.Hex(c.Token), event, parties)
		}
		add("Every call that it made. An old block needs an archive endpoint", "cast run %s", show.Hex(r.Landed))
	} else if !e.Time.IsZero() {
		add("The block nearest to the reported time, around which to look", "cast find-block %d", e.Time.Unix())
	}
	if r.Landed == (common.Hash{}) && actor != (common.Address{}) {
		add("How many transactions the wallet itself has sent", "cast nonce %s", show.Hex(actor))
	}
	if r.CancelledBy != (common.Hash{}) {
		add("The transaction that took its nonce", "cast tx %s", show.Hex(r.CancelledBy))
	}
	for _, relation := range r.Related {
		if relation.TxHash != r.Landed && relation.Kind != reconcile.RelationSimilar {
			add("The other transaction", "cast receipt %s --async", show.Hex(relation.TxHash))
		}
	}
	return b.String()
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// SaveMarkdown writes a row's report to a folder.
func SaveMarkdown(dir string, row *engine.Row) (path string, err error) {
	id := row.Execution.ID
	name := "report-" + unsafeInName.ReplaceAllString(id[:min(len(id), 24)], "-")
	return report.Save(dir, name, ".md", []byte(Markdown(row)))
}
