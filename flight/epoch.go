package flight

import (
	"encoding/binary"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/flight/internal/merkle"
	"github.com/reckon/reckon/internal/evm/abi"
)

// Schema is the EAS schema of an anchor. It is registered as irrevocable, with no resolver.
const Schema = "bytes32 reckonFlightEpoch,uint64 batches,uint64 chainId"

// SchemaUID is the schema's id, which is the same on every chain.
func SchemaUID() common.Hash {
	return crypto.Keccak256Hash([]byte(Schema), make([]byte, common.AddressLength), []byte{0})
}

// An Epoch is a list of batch ids, rooted to be anchored on one chain.
type Epoch struct {
	Root    common.Hash `json:"root"`
	Size    uint64      `json:"size"`
	ChainID uint64      `json:"chainId"`
}

var epochData = abi.NewTypes("(bytes32,uint64,uint64)")

// Data is the epoch as its attestation holds it.
func (e Epoch) Data() []byte { return epochData.Encode(e.Root, e.Size, e.ChainID) }

func epochLeaf(batchID common.Hash) common.Hash {
	return merkle.Leaf(append([]byte("reckon-flight-v1 batch\x00"), batchID[:]...))
}

// An EpochTree is the tree of an epoch's batches, which may be of many agents.
type EpochTree struct{ tree *merkle.Tree }

// NewEpochTree roots batch ids, in this order.
func NewEpochTree(batchIDs []common.Hash) EpochTree {
	leaves := make([]common.Hash, len(batchIDs))
	for i, id := range batchIDs {
		leaves[i] = epochLeaf(id)
	}
	return EpochTree{merkle.New(leaves)}
}

// Root is what gets attested.
func (t EpochTree) Root() common.Hash { return t.tree.Root() }

// Path leads to the root from the batch at an index, which must be in the tree.
func (t EpochTree) Path(index uint64) []common.Hash { return t.tree.Path(index) }

func epochTree(batches []Batch) EpochTree {
	ids := make([]common.Hash, len(batches))
	for i, b := range batches {
		ids[i] = b.ID()
	}
	return NewEpochTree(ids)
}

// An Attestation is an epoch as EAS recorded it.
type Attestation struct {
	Epoch
	Attester common.Address `json:"attester"`
	// Time is its block's, in Unix seconds.
	Time uint64      `json:"time"`
	UID  common.Hash `json:"uid"`
}

// Attestation is what EAS records if attester attests the epoch at a time. Its UID is
// a hash of all the rest, so that none of it can be changed alone, even offline.
func (e Epoch) Attestation(attester common.Address, time uint64) Attestation {
	schema, zeros := SchemaUID(), func(n int) []byte { return make([]byte, n) }
	timestamp := binary.BigEndian.AppendUint64(nil, time)
	// The zeros are the recipient; the expiry, revocability and reference;
	// and the count of identical attestations before it.
	packed := slices.Concat(schema[:], zeros(20), attester[:], timestamp, zeros(8+1+32), e.Data(), zeros(4))
	return Attestation{e, attester, time, crypto.Keccak256Hash(packed)}
}

func (a Attestation) consistent() bool { return a.Attestation(a.Attester, a.Time) == a }
