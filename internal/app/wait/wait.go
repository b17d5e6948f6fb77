// Package wait pauses for no longer than a context lasts.
package wait

import (
	"context"
	"time"
)

// For reports false if ctx has ended.
func For(ctx context.Context, d time.Duration) bool { return Until(ctx, d, nil) }

// Until is For, cut short by wake.
func Until(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
