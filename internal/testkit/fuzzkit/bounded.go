// Package fuzzkit has what fuzz tests share. It is apart from testkit, which links a whole node.
package fuzzkit

import (
	"runtime/metrics"
	"testing"
)

const (
	// These are far above honest work, and far below work that grows with the square of a large input.
	freeBytes    = 16 << 20
	bytesPerByte = 1000
)

// Bounded runs work on an input of some size, and fails the test if it allocates out of proportion.
// The count is the whole process's, so the test must not be parallel.
func Bounded(t testing.TB, size int, work func()) {
	t.Helper()
	before := allocated()
	work()
	if used := allocated() - before; used > freeBytes+bytesPerByte*uint64(size) {
		t.Errorf("an input of %d bytes allocates %d MiB", size, used>>20)
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
