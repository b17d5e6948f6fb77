// Package flight tests the flight recorder, its MCP proxy, its SDKs and the verifier page.
package flight

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
