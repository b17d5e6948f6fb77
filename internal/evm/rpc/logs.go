package rpc

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/chains"
)

// A Gap is a span that could not be searched.
type Gap struct {
	chains.Span
	Err *Error
}

// wideQuery is the most blocks for which an error that names no limit is taken to be the endpoint's own.
const wideQuery = 500

var errOverBudget = &Error{Kind: TooWide, Message: "the endpoint's limit on log ranges makes it too many requests"}

// Logs finds the logs of a span in chain order, in as many queries as the
// endpoint's range limit needs, up to budget. It returns what it could not cover.
func (c *Client) Logs(
	ctx context.Context, f chains.Filter, span chains.Span, budget int,
) (found []chains.Match, gaps []Gap) {
	// After a refusal the new width is a guess, so one query tests it before many are sent.
	guessing := false
	for open := []chains.Span{span}; len(open) > 0; {
		room := budget
		if guessing {
			room = min(room, 1)
		}
		var wave, later []chains.Span
		for _, s := range open {
			pieces, rest := cut(s, c.LogRange(), room-len(wave))
			wave = append(wave, pieces...)
			switch {
			case rest != nil && guessing:
				later = append(later, *rest)
			case rest != nil:
				gaps = append(gaps, Gap{*rest, errOverBudget})
			}
		}
		budget = budget - len(wave)
		open = nil
		guessing = false
		results := make([][]chains.Match, len(wave))
		calls := make([]*Call, len(wave))
		for i, s := range wave {
			calls[i] = NewCall(&results[i], "eth_getLogs", logQuery(f, s))
			calls[i].wide = s.Len() > wideQuery
		}
		c.Do(ctx, calls...)
		for i, s := range wave {
			switch err := calls[i].Err; {
			case err == nil:
				found = append(found, results[i]...)
			case err.Kind == NeedsAddress:
				c.limits.learn(func(l *limits) { l.NeedsAddress.lower(1, statedLife) })
				gaps = append(gaps, Gap{s, err})
			case (err.Kind == TooWide || err.Kind == batchTooLarge) && s.Len() > 1,
				calls[i].mayBeTooWide() && ctx.Err() == nil:
				budget, guessing = budget+1, true // a refusal teaches the limit; it covers nothing
				open = append(open, c.narrow(s, err)...)
			default:
				gaps = append(gaps, Gap{s, err})
			}
		}
		open = append(open, later...)
	}
	found = slices.DeleteFunc(found, func(m chains.Match) bool { return m.Removed })
	slices.SortStableFunc(found, func(a, b chains.Match) int { return cmp.Compare(a.BlockNumber, b.BlockNumber) })
	return found, gaps
}

// LogRange is the most blocks that the endpoint searches at once, or 0 while it has refused no range.
func (c *Client) LogRange() uint64 { return c.limits.get().LogRange.get() }

// LogsNeedAddress reports whether the endpoint has refused a log query that names no emitter.
func (c *Client) LogsNeedAddress() bool { return c.limits.get().NeedsAddress.get() > 0 }

var (
	suggestedRange = regexp.MustCompile(`\[(0x[0-9a-fA-F]+), ?(0x[0-9a-fA-F]+)\]`)
	aboutResults   = regexp.MustCompile(`(?i)results|logs matched|too many logs|response`)
	statedNumber   = regexp.MustCompile(`\b\d+(,\d{3})*\b`)
)

// narrow splits a refused span. A limit on blocks is remembered; a limit on
// results says nothing about other queries.
func (c *Client) narrow(s chains.Span, err *Error) []chains.Span {
	width, life := s.Len()/2, guessedLife
	if stated := statedWidth(s, err); stated > 0 {
		width, life = stated, statedLife
	} else if !err.Lasting() && s.Len() > wideQuery {
		width = max(s.Len()/8, wideQuery) // each such try may take a whole time-out
	}
	if aboutResults.MatchString(err.Message) {
		return []chains.Span{{From: s.From, To: s.From + width - 1}, {From: s.From + width, To: s.To}}
	}
	c.limits.learn(func(l *limits) { l.LogRange.lower(width, life) })
	return []chains.Span{s}
}

// statedWidth is the number of blocks that a refusal says would do, or 0.
func statedWidth(s chains.Span, err *Error) uint64 {
	if m := suggestedRange.FindStringSubmatch(err.Message); m != nil {
		from, _ := strconv.ParseUint(m[1], 0, 64)
		to, _ := strconv.ParseUint(m[2], 0, 64)
		if from <= to && to-from < s.Len()-1 {
			return to - from + 1
		}
		return 0
	}
	if !err.Lasting() || aboutResults.MatchString(err.Message) {
		return 0
	}
	return statedLimit(err.Message, s.Len())
}

// statedLimit is the limit that a refusal names, or 0. Refusals also quote
// block numbers and the size asked for, which are larger, and "1 batch".
func statedLimit(message string, refused uint64) (limit uint64) {
	if strings.HasPrefix(message, "HTTP ") {
		_, message, _ = strings.Cut(message, ": ")
	}
	for _, text := range statedNumber.FindAllString(message, -1) {
		n, err := strconv.ParseUint(strings.ReplaceAll(text, ",", ""), 10, 64)
		if err == nil && n > 1 && n < cmp.Or(limit, refused) {
			limit = n
		}
	}
	return limit
}

// cut divides s into at most n pieces of this width, and returns what is left over.
func cut(s chains.Span, width uint64, n int) (pieces []chains.Span, rest *chains.Span) {
	for len(pieces) < n {
		if width == 0 || s.Len() <= width {
			return append(pieces, s), nil
		}
		pieces = append(pieces, chains.Span{From: s.From, To: s.From + width - 1})
		s.From += width
	}
	return pieces, &s
}

func logQuery(f chains.Filter, s chains.Span) map[string]any {
	topics := make([]any, len(f.Topics))
	for i, choices := range f.Topics {
		if len(choices) > 0 {
			topics[i] = choices
		}
	}
	params := map[string]any{"fromBlock": hexutil.Uint64(s.From), "toBlock": hexutil.Uint64(s.To), "topics": topics}
	if len(f.Addresses) > 0 {
		params["address"] = f.Addresses
	}
	return params
}
