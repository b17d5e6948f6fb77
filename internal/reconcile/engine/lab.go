package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reckon/reckon/forensics"
)

// OpenLab readies an inquiry's report for further experiments, on the first endpoint where it comes out the same. It keeps nothing.
func (e *Engine) OpenLab(ctx context.Context, q Inquiry, r *forensics.Report) (*forensics.Lab, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	q.ChainID = r.ChainID
	sightings, err := e.locate(ctx, q)
	if err != nil {
		return nil, err
	}
	var failures []string
	for _, next := range sightings {
		lab, err := e.labOn(ctx, <-next, r, e.optionsOf(q))
		if err == nil {
			return lab, nil
		}
		failures = append(failures, err.Error())
	}
	return nil, cmp.Or(ctx.Err(), errors.New(strings.Join(failures, "; ")))
}

func (e *Engine) labOn(ctx context.Context, s sighting, r *forensics.Report, options forensics.Options) (*forensics.Lab, error) {
	if s.Err != nil {
		return nil, s.Err
	}
	block, err := e.loadBlock(ctx, s.session, s.Receipt)
	if err != nil {
		return nil, err
	}
	options.Wallet = cmp.Or(options.Wallet, s.Wallet)
	lab, err := forensics.Reopen(ctx, block, r, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.session.Client.Name(), err)
	}
	return lab, nil
}
