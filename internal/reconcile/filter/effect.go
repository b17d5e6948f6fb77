package filter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/reconcile"
)

var landings = []reconcile.Landing{
	reconcile.LandedYes, reconcile.LandedNo, reconcile.LandedPending, reconcile.LandedUnknown,
}

// effectWords are the kinds of effect, and then the marks.
var effectWords = []string{
	"transfer", "approval", "operator", "owner", "delegation", "deploy", "call", "look-alike", "zero-value", "inferred",
	"no-contract",
}

// parseEffect accepts any prefix of a word.
func parseEffect(value string, _ Context) (Filter, error) {
	fits := func(word string) bool { return strings.HasPrefix(word, value) }
	if !slices.ContainsFunc(effectWords, fits) {
		return nil, fmt.Errorf("%.20q is none of %s", value, strings.Join(effectWords, ", "))
	}
	return func(row *engine.Row) bool {
		return anyEffect(row, func(e *reconcile.Effect) bool { return fits(e.Kind) || fits(e.Mark) })
	}, nil
}

func anyEffect(row *engine.Row, matches func(*reconcile.Effect) bool) bool {
	for i := range row.Result.Effects {
		if matches(&row.Result.Effects[i]) {
			return true
		}
	}
	return false
}
