package fields

import (
	"errors"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/reconcile"
)

// cowUIDSize is that of an order's hash, its owner and its expiry.
const cowUIDSize = 56

var errOrderUID = errors.New("an order is named by CoW's uid of 56 bytes, or by its hash of 32, in hex")

// orderStatusWords are the venues' own, and mean nothing on a line that names no order.
var orderStatusWords = map[string]reconcile.Status{
	"filled":              reconcile.StatusSuccess,
	"fulfilled":           reconcile.StatusSuccess,
	"expired":             reconcile.StatusFailure,
	"open":                reconcile.StatusPending,
	"presignaturepending": reconcile.StatusPending,
}

// orderUID is "" for a row that names no order.
func (x *reading) orderUID() string {
	for _, c := range x.cells("orderUid") {
		uid, err := hexutil.Decode("0x" + strings.TrimPrefix(fromBytea(strings.ToLower(c.Text)), "0x"))
		// Many things have a uid of 32 bytes.
		isHash := len(uid) == common.HashLength && c.key != "uid"
		if err == nil && (isHash || len(uid) == cowUIDSize) {
			return hexutil.Encode(uid)
		}
		if !c.loose {
			x.fail(c, errOrderUID)
		}
	}
	return ""
}

// nameByOrder lets an order's hash stand for a transaction's, as a user operation's does.
func nameByOrder(e *reconcile.Execution) {
	if e.OrderUID != "" && !e.HasHash() {
		e.TxHash = common.Hash(common.FromHex(e.OrderUID))
	}
}
