// Package hub tests reckon hub, and the recorders that post to it.
package hub

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
