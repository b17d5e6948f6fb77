// Package agent tests reckon agent.
package landed

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
