package logline

import (
	"regexp"
	"strings"

	"github.com/reckon/reckon/internal/evm/hashes"
)

// referenceKeys are the fields in which a log says what a transaction is for, the most telling first.
var referenceKeys = strings.Fields(`invoice invoiceid invoicenumber invoiceno reference ref
	paymentid payoutid orderid jobid taskid`)

// A reference is one short word, so it is no hash and no sentence.
var reference = regexp.MustCompile(`^[\pL\pN#][\pL\pN#/.:_-]{0,35}$`)

// Reference is the invoice, order or job that a line names in a field, or "".
func (l Line) Reference() string {
	for _, key := range referenceKeys {
		text := l.Row.Get(key)
		if reference.MatchString(text) && hashes.Redact(text) == text {
			return text
		}
	}
	return ""
}
