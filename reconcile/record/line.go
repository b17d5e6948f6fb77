package record

import (
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// ParseLine reads one execution from a JSON object with a record line's fields. It needs no status.
func ParseLine(text []byte, options Options) (*reconcile.Execution, error) {
	compiled, err := options.compile()
	if err != nil {
		return nil, err
	}
	reader := fields.NewReader(compiled, func(string) {})
	row, err := reader.Object(text)
	if err != nil {
		return nil, err
	}
	e, _, err := reader.Execution(row)
	if err != nil {
		return nil, err
	}
	return e, nil
}
