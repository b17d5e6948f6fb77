// Package forensics tests reckon investigate, losses and the analyst.
package forensics

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
