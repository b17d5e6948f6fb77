package endpoints

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/reckon/reckon/internal/app/problems"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// An Instance is one history of a chain id: a dev chain that is reset starts another.
// An endpoint that holds its anchor holds every final block that was stored under it.
type Instance struct {
	ID     int64
	Anchor chains.Header
}

// unstoredInstance is the id of one that is not in a store. No stored evidence is from it.
const unstoredInstance = -1

// An InstanceStore remembers instances between runs.
type InstanceStore interface {
	// Instances returns a chain id's most recently used.
	Instances(chainID uint64) ([]Instance, error)
	NewInstance(chainID uint64, anchor chains.Header) (id int64, err error)
	// MoveAnchor reports false, and changes nothing, if another process has moved it first.
	MoveAnchor(instance Instance, anchor chains.Header) (moved bool, err error)
}

// A chainState is what is known of an endpoint's chain. It outlasts an outage.
type chainState struct {
	tip      Tip
	instance Instance
	reorgs   int
	facts    *sync.Map
}

// An identifier works out which instance an endpoint serves. Its store may be nil.
type identifier struct {
	store    InstanceStore
	problems *problems.List
	// turn keeps two endpoints of one chain from starting an instance each.
	turn *sync.Mutex
}

// advance reads the endpoint's present tip, and notices a reorg or another chain.
func (id identifier) advance(ctx context.Context, client *rpc.Client, old chainState) (chainState, error) {
	tip, err := ReadTip(ctx, client)
	if err != nil {
		return old, err
	}
	next := old
	next.tip = tip
	sameInstance := old.instance.ID != 0 && old.tip.ChainID == tip.ChainID
	if sameInstance && tip.Head != old.tip.Head {
		holds, err := Holds(ctx, client, old.tip.Head)
		if err == nil && !holds[0] {
			next.reorgs++
			holds, err = Holds(ctx, client, old.instance.Anchor)
		}
		if err != nil {
			return old, err
		}
		sameInstance = holds[0]
	}
	if sameInstance {
		// One refused tag does not make final blocks less so.
		next.tip.Safe = cmp.Or(tip.Safe, old.tip.Safe)
		next.tip.Finalized = cmp.Or(tip.Finalized, old.tip.Finalized)
		if id.moveAnchor(&next.instance, tip.Finalized) {
			return next, nil
		}
	} else {
		next.facts = &sync.Map{}
	}
	for {
		next.instance, err = id.identify(ctx, client, tip)
		if err != nil {
			return old, err
		}
		if id.moveAnchor(&next.instance, tip.Finalized) {
			return next, nil
		}
	}
}

// moveAnchor moves an instance on to a final block, if that is newer. It reports false if
// another process moved it first, which may have been along another chain.
func (id identifier) moveAnchor(instance *Instance, final *chains.Header) bool {
	if final == nil || final.Number <= instance.Anchor.Number {
		return true
	}
	if instance.ID != unstoredInstance {
		moved, err := id.store.MoveAnchor(*instance, *final)
		id.problems.StoreWrite(err)
		if err == nil && !moved {
			return false
		}
	}
	instance.Anchor = *final
	return true
}

// identify finds the stored instance that the endpoint's chain continues, or starts one.
func (id identifier) identify(ctx context.Context, client *rpc.Client, tip Tip) (Instance, error) {
	started := Instance{ID: unstoredInstance, Anchor: *cmp.Or(tip.Finalized, &tip.Head)}
	if id.store == nil {
		return started, nil
	}
	id.turn.Lock()
	defer id.turn.Unlock()
	stored, err := id.store.Instances(tip.ChainID)
	id.problems.StoreRead(err)
	anchors := make([]chains.Header, len(stored))
	for i, instance := range stored {
		anchors[i] = instance.Anchor
	}
	holds, err := Holds(ctx, client, anchors...)
	if err != nil {
		return Instance{}, err
	}
	if i := slices.Index(holds, true); i >= 0 {
		return stored[i], nil
	}
	newID, err := id.store.NewInstance(tip.ChainID, started.Anchor)
	id.problems.StoreWrite(err)
	if err == nil {
		started.ID = newID
	}
	return started, nil
}
