package fields

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/reconcile"
)

// status requires that all the fields which give one agree.
func (x *reading) status() (status reconcile.Status) {
	var first Cell
	for _, c := range x.cells("status") {
		s, known := x.statusOf(c)
		if !known && x.orderUID() != "" {
			s, known = orderStatusWords[statusKey(c.Text)]
		}
		switch {
		case !known && !c.loose && status == "":
			const advice = `give "success", "failure" or "pending", ` +
				`or say which it means, as in --map status.%s=pending`
			x.fail(c, fmt.Errorf(advice, safetext.Clip(Key(hashes.HideSecrets(c.Text)), 30)))
		case !known:
		case status == "":
			status, first = s, c
		// A call that is still pending has not succeeded, and says so.
		case s != status && status != reconcile.StatusPending:
			const advice = "that disagrees with %.40q, which is %.20q: choose one with --map status=FIELD"
			x.fail(c, fmt.Errorf(advice, first.Name, first.Text))
		}
	}
	return status
}

var opposite = map[reconcile.Status]reconcile.Status{
	reconcile.StatusSuccess: reconcile.StatusFailure,
	reconcile.StatusFailure: reconcile.StatusSuccess,
}

func (r *Reader) statusOf(c Cell) (reconcile.Status, bool) {
	if c.Nested() && c.loose {
		return "", false
	}
	key := statusKey(c.Text)
	if s, ok := r.words[key]; ok {
		return s, true
	}
	s, known := statusWords[key]
	_, err := parseBool(key)
	isBool := err == nil
	isNegative := c.key == "failed" || c.key == "iserror" || c.key == "reverted"
	// A result of 0 or false is more likely what a call returned than how it went.
	isReturned := c.loose && (c.key == "result" || c.key == "state") && (isBool || strings.HasPrefix(key, "0x"))
	switch {
	case isNegative && isBool:
		return opposite[s], true
	case isNegative, isReturned:
		return "", false
	}
	return s, known
}

// StatesStatus reports whether a row itself gives a status, rightly or wrongly. A rule's constant does not count.
func (r *Reader) StatesStatus(row Row) bool {
	if r.sources["status"].path != "" || r.Ignores("status") {
		return len((&reading{Reader: r, row: row}).cells("status")) > 0
	}
	for _, c := range row {
		if c.field != "status" || c.Blank() {
			continue
		}
		if _, known := r.statusOf(c); known || !c.loose {
			return true
		}
	}
	return false
}

// Doubt is for a row with no status. It returns the first cell that keeps the row from being taken for a success.
func Doubt(row Row) (Cell, bool) {
	for _, c := range row {
		if !c.Blank() && speaksAgainstSuccess(c) && !hashes.IsSecret(hashes.Words(c.Name)) {
			return c, true
		}
	}
	return Cell{}, false
}

func speaksAgainstSuccess(c Cell) bool {
	switch {
	case c.field == "error":
		return c.Text != "false"
	case c.Nested() && !Link.MatchString(c.Text), c.field != "" && c.field != "txHash":
		return false
	case startsWithFailure(c.Text):
		return true
	}
	s, known := statusWords[statusKey(c.Text)]
	isNumber := len(statusKey(c.Text)) == 1 || strings.HasPrefix(c.Text, "0x")
	return known && s != reconcile.StatusSuccess && c.field == "" && !isNumber
}

var besideWords = regexp.MustCompile(`\[[^\]]*\]\([^)]*\)|https?://\S+|0[xX][0-9a-fA-F]+`)

// startsWithFailure is true of such cells as "reverted: out of gas", leaving aside any link in them.
func startsWithFailure(text string) bool {
	if strings.Contains(text, "❌") {
		return true
	}
	isNoLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	words := strings.FieldsFunc(besideWords.ReplaceAllString(text, " "), isNoLetter)
	return len(words) > 0 && len(words[0]) > len("no") && statusWords[Key(words[0])] == reconcile.StatusFailure
}
