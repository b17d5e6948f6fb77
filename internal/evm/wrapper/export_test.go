package wrapper

import "testing"

// register puts a wrapper ahead of the others until the test ends.
func register(t *testing.T, d descriptor) {
	was := registry
	registry = append([]descriptor{d}, was...)
	t.Cleanup(func() { registry = was })
}

// AddPanickingDecoder lasts until the test ends.
func AddPanickingDecoder(t *testing.T) {
	register(t, descriptor{decodeCall: func(*Tree, frame) []*Action { panic("a bad decoder") }})
}
