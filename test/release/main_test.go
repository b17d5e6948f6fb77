// Package release tests what a release promises: its API, its stored data, its layers and its archives.
package release

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
