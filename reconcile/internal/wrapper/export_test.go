package wrapper

import "testing"

type panicking struct{}

func (panicking) unwrap(*Tree, frame) []*Action { panic("a bad decoder") }

// AddPanickingDecoder lasts until the test ends.
func AddPanickingDecoder(t *testing.T) {
	was := decoders
	decoders = append([]decoder{panicking{}}, was...)
	t.Cleanup(func() { decoders = was })
}
