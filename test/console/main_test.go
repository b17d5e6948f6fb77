// Package console tests the console on a real terminal.
package console

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
