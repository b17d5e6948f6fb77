package alert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

const (
	// Discord limits a message's characters, and Slack a section's. We count bytes, which are never fewer.
	discordLimit = 2000
	slackLimit   = 3000
	// suppressEmbeds is Discord's flag against previews of links.
	suppressEmbeds = 4
)

// summary quotes no outside text.
func summary(alerts []Alert) string {
	if len(alerts) == 1 {
		return "reckon: " + string(alerts[0].Kind)
	}
	counts := map[Kind]int{}
	for _, a := range alerts {
		counts[a.Kind]++
	}
	var parts []string
	for _, kind := range kinds {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", kind, show.Number(counts[kind])))
		}
	}
	return fmt.Sprintf("reckon: %s (%s)", show.Count(len(alerts), "alert"), strings.Join(parts, ", "))
}

// bySeverity orders alerts by kind, and then the largest loss first.
func bySeverity(a, b Alert) int {
	lossOf := func(a Alert) float64 { return *cmp.Or(a.LossUSD, new(0.0)) }
	return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(lossOf(b), lossOf(a)))
}

// defang leaves nothing that ends a code block, mentions or links, even in a preview that ignores the block.
var defang = strings.NewReplacer("`", "'", "@", "(at)", "<", "‹", ">", "›", "&", "+", "://", "[:]//")

// listing has as many of the alerts as fit in room, the gravest first, and says how many it leaves out.
func listing(alerts []Alert, room int) string {
	alerts = slices.Clone(alerts)
	slices.SortStableFunc(alerts, bySeverity)
	const roomForRest = 60
	detail := max(0, min(1000, room/len(alerts)-200))
	var lines []string
	for i, a := range alerts {
		line := cut(a.Title, 200)
		if detail >= 60 {
			line += "\n  " + cut(a.Text, detail)
		}
		if a.TxHash != (common.Hash{}) {
			line += "\n  " + show.Hex(a.TxHash)
		}
		room -= len(line) + 1
		if room < roomForRest {
			lines = append(lines, fmt.Sprintf("and %s more, which the watcher's log has", show.Number(len(alerts)-i)))
			break
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// cut makes text one harmless line of about so many bytes.
func cut(text string, bytes int) string {
	text = defang.Replace(safetext.Line(safetext.Clip(text, bytes)))
	if len(text) > bytes {
		return strings.ToValidUTF8(text[:bytes], "") + "…"
	}
	return text
}

// link is the explorer's page of a lone alert's transaction, or "".
func link(alerts []Alert) string {
	if len(alerts) > 1 || alerts[0].TxHash == (common.Hash{}) {
		return ""
	}
	return chains.TxLink(alerts[0].ChainID, alerts[0].TxHash)
}

func forDiscord(alerts []Alert) any {
	head := "**" + summary(alerts) + "**\n```\n"
	tail := "\n```" + link(alerts)
	return map[string]any{
		"content":          head + listing(alerts, discordLimit-len(head+tail)) + tail,
		"allowed_mentions": map[string]any{"parse": []string{}},
		"flags":            suppressEmbeds,
	}
}

func forSlack(alerts []Alert) any {
	section := func(text map[string]any) any { return map[string]any{"type": "section", "text": text} }
	heading := strings.TrimSpace("*" + summary(alerts) + "* " + link(alerts))
	list := listing(alerts, slackLimit)
	return map[string]any{
		// With blocks, text is only what a notification shows.
		"text":         summary(alerts) + "\n" + list,
		"mrkdwn":       false,
		"unfurl_links": false,
		"unfurl_media": false,
		"blocks": []any{
			section(map[string]any{"type": "mrkdwn", "text": heading}),
			section(map[string]any{"type": "plain_text", "text": list, "emoji": false}),
		},
	}
}

func forWebhook(alerts []Alert) any {
	return map[string]any{"version": 1, "summary": summary(alerts), "alerts": alerts}
}
