//go:build interop

package test

import (
	"testing"

	"github.com/reckon/reckon/internal/flight/hub/hubtest"
)

func TestInteropHubOnEAS(t *testing.T) {
	t.Parallel()
	hubStory(t, realEAS(t), hubtest.Databases["sqlite"](t))
}
