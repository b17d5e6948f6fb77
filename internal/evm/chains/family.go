package chains

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"
)

// A Family is the node software that a chain runs. It decides the fees, the system logs and the system transactions.
type Family string

// The families. A chain with none is taken to work as Ethereum does.
const (
	Ethereum  Family = "ethereum"
	OPStack   Family = "op-stack"
	Nitro     Family = "nitro"
	Polygon   Family = "polygon"
	Avalanche Family = "avalanche"
	BSC       Family = "bsc"
)

// Families lists them all.
var Families = []Family{Ethereum, OPStack, Nitro, Polygon, Avalanche, BSC}

// ParseFamily reads a family's name.
func ParseFamily(name string) (Family, error) {
	if !slices.Contains(Families, Family(name)) {
		return "", fmt.Errorf("%.40q is not one of %v", name, Families)
	}
	return Family(name), nil
}

// The types of transaction that reckon can read. Ethereum's own run from 0 to SetCodeTx.
const (
	SetCodeTx = 0x04

	NitroDepositTx  = 0x64
	NitroUnsignedTx = 0x65
	NitroContractTx = 0x66
	NitroRetryTx    = 0x68
	NitroTicketTx   = 0x69
	NitroInternalTx = 0x6a
	NitroClassicTx  = 0x78

	OPDepositTx = 0x7e
)

// Readable reports whether To, Value and Input are known to be the one call that the transaction makes.
// Another type may keep its calls elsewhere, as Tempo's 0x76 does.
func (tx *Tx) Readable() bool {
	switch tx.Type {
	case NitroDepositTx, NitroUnsignedTx, NitroContractTx, NitroRetryTx, NitroTicketTx, NitroInternalTx, NitroClassicTx:
		return true
	case OPDepositTx:
		return true
	}
	return tx.Type <= SetCodeTx
}

// TransferLogger is the emitter of EIP-7708's logs, which record native transfers as ERC-20 does.
var TransferLogger = params.SystemAddress

// Polygon's node logs each native transfer and each tip, in the name of the coin's own contract.
// The topics are the event, that contract, the payer and the payee. The data is the amount,
// the balances of both before it, and their balances after it.
var (
	PolygonLogger      = common.HexToAddress("0x0000000000000000000000000000000000001010")
	PolygonTransferLog = crypto.Keccak256Hash([]byte("LogTransfer" + polygonLogFields))
	PolygonFeeLog      = crypto.Keccak256Hash([]byte("LogFeeTransfer" + polygonLogFields))
)

const polygonLogFields = "(address,address,address,uint256,uint256,uint256,uint256,uint256)"

// IsPolygonLog reports whether a log has the form of one of those two.
func IsPolygonLog(l Log) bool {
	return l.Address == PolygonLogger && len(l.Data) == 5*32 && (l.Is(PolygonTransferLog, 4) || l.Is(PolygonFeeLog, 4))
}
