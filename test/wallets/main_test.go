// Package wallets tests statements, risks, and what is taken.
package wallets

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
