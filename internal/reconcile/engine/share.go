package engine

import (
	"slices"

	"github.com/reckon/reckon/reconcile"
)

// latestResults has the latest result of each attribution. The engine's lock guards it.
type latestResults map[reconcile.Attribution]*reconcile.Result

// share makes a new result use the same memory as the last one wherever the two are equal,
// since an agent mostly acts by one route and all its results are held.
func (latest latestResults) share(r *reconcile.Result) {
	if r.Attribution == nil {
		return
	}
	last, found := latest[*r.Attribution]
	latest[*r.Attribution] = r
	if !found {
		return
	}
	r.Attribution = last.Attribution
	if slices.Equal(r.Path, last.Path) {
		r.Path = last.Path
	}
	if slices.Equal(r.Tried, last.Tried) {
		r.Tried = last.Tried
	}
}
