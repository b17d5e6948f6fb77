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

// A Discord message holds 2,000 characters, and a Slack section 3,000. Bytes are never fewer, however those are counted.
const (
	discordLimit, slackLimit = 2000, 3000
	// suppressEmbeds is Discord's flag against previews of links.
	suppressEmbeds = 4
)

// summary is in our own words alone.
func summary(alerts []Alert) string {
	var parts []string
	for _, kind := range kinds {
		if n := len(slices.DeleteFunc(slices.Clone(alerts), func(a Alert) bool { return a.Kind != kind })); n > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", kind, show.Number(n)))
		}
	}
	if len(alerts) == 1 {
		return "reckon: " + string(alerts[0].Kind)
	}
	return fmt.Sprintf("reckon: %s (%s)", show.Count(len(alerts), "alert"), strings.Join(parts, ", "))
}

// defang leaves nothing that ends a code block, mentions or links, even in a preview that ignores the block.
var defang = strings.NewReplacer("`", "'", "@", "(at)", "<", "‹", ">", "›", "&", "+", "://", "[:]//")

// listing has as many of the alerts as fit in room, the gravest first, and says how many it leaves out.
func listing(alerts []Alert, room int) string {
	alerts = slices.Clone(alerts)
	slices.SortStableFunc(alerts, func(a, b Alert) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(*cmp.Or(b.LossUSD, new(0.0)), *cmp.Or(a.LossUSD, new(0.0))))
	})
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
		if room -= len(line) + 1; room < roomForRest {
			lines = append(lines, fmt.Sprintf("and %s more, which the watcher's log has", show.Number(len(alerts)-i)))
			break
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// cut makes text one harmless line of about so many bytes.
func cut(text string, bytes int) string {
	if text = defang.Replace(safetext.Line(safetext.Clip(text, bytes))); len(text) > bytes {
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
	head, tail := "**"+summary(alerts)+"**\n```\n", "\n```"+link(alerts)
	return map[string]any{
		"content": head + listing(alerts, discordLimit-len(head+tail)) + tail, "allowed_mentions": map[string]any{"parse": []string{}}, "flags": suppressEmbeds,
	}
}

func forSlack(alerts []Alert) any {
	section := func(text map[string]any) any { return map[string]any{"type": "section", "text": text} }
	own, list := strings.TrimSpace("*"+summary(alerts)+"* "+link(alerts)), listing(alerts, slackLimit)
	return map[string]any{
		// With blocks, text is only what a notification shows.
		"text": summary(alerts) + "\n" + list, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
		"blocks": []any{section(map[string]any{"type": "mrkdwn", "text": own}), section(map[string]any{"type": "plain_text", "text": list, "emoji": false})},
	}
}

func forWebhook(alerts []Alert) any {
	return map[string]any{"version": 1, "summary": summary(alerts), "alerts": alerts}
}
