package audit

import (
	"context"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/render/show"
)

// An Anchor is an epoch that the hub lists.
type Anchor struct {
	flight.Attestation
	Reading Reading `json:"reading"`
}

// An Overview is a hub's front page. Its health and its agents are only the hub's word.
type Overview struct {
	Hub     string         `json:"hub"`
	Health  hub.Health     `json:"health"`
	Agents  []hub.Standing `json:"agents"`
	Anchors []Anchor       `json:"anchors"`
	Findings
}

// Overview lists the agents, and reads the latest anchors from the chain.
func (a Auditor) Overview(ctx context.Context, progress func(done, total int)) (o *Overview, err error) {
	o = &Overview{Hub: a.Client.Name()}
	if o.Health, err = a.Client.Health(ctx); err != nil {
		return nil, err
	}
	var whole bool
	if o.Agents, whole, err = hub.List[hub.Standing](ctx, a.Client, hub.Prefix+"/agents", "", maxListed); err != nil {
		return nil, err
	}
	if !whole {
		o.note("only the first %s are listed: name any other by its address", show.Count(len(o.Agents), "agent"))
	}
	anchors, whole, err := hub.List[flight.Anchor](ctx, a.Client, hub.Prefix+"/anchors", "", maxAnchors)
	if err != nil {
		return nil, err
	}
	anchors = anchors[:min(len(anchors), maxAnchors)]
	if !whole {
		o.note("only the latest %s are listed", show.Count(len(anchors), "anchor"))
	}
	onChain := &readings{reader: a.Verifier.Anchors}
	var jobs []func()
	for _, listed := range anchors {
		jobs = append(jobs, onChain.job(ctx, listed.Attestation))
	}
	if err := each(ctx, jobs, progress); err != nil {
		return nil, err
	}
	for _, listed := range anchors {
		r := onChain.read(ctx, listed.Attestation, &o.Findings)
		o.Anchors = append(o.Anchors, Anchor{listed.Attestation, r})
		uid := show.Short(listed.UID)
		said := show.Number(listed.Block)
		found := show.Number(r.Block)
		switch {
		case r.Outcome != flight.Holds:
		case listed.Block > r.Block:
			o.lie("anchor", "it puts the attestation %s in block %s, and that existed by block %s", uid, said, found)
		case listed.Block < r.Block:
			// That is no lie, since where logs are pruned the chain gives only a later block.
			const text = "the hub puts the attestation %s in block %s, and the chain bears out only block %s"
			o.note(text, uid, said, found)
		}
	}
	return o, nil
}
