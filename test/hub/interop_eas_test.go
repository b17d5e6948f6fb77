//go:build interop

package hub

import (
	"testing"

	"github.com/reckon/reckon/internal/flight/hub/hubtest"
	"github.com/reckon/reckon/test/harness"
)

func TestInteropHubOnEAS(t *testing.T) {
	t.Parallel()
	hubStory(t, harness.RealEAS(t), hubtest.Databases["sqlite"](t))
}
