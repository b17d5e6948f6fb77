package format

import (
	"slices"
	"strings"

	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// An export is a service's table, some of whose columns do not mean what their names do elsewhere.
type export struct {
	name string
	// matches is given the header, as a row with no values.
	matches func(header fields.Row) bool
	// adjust rewrites a row in the usual terms.
	adjust func(r *fields.Reader, row fields.Row) fields.Row
}

var etherscanTransactions = export{
	name: "Etherscan's export of transactions",
	matches: func(header fields.Row) bool {
		return header.Names("errcode") && header.Names("status") && !isTransfers(header)
	},
	adjust: func(r *fields.Reader, row fields.Row) fields.Row {
		received := slices.ContainsFunc(row, func(c fields.Cell) bool {
			return strings.HasPrefix(c.Key(), "valuein") && strings.Trim(c.Text, "0.") != ""
		})
		if received && !strings.EqualFold(row.Get("from"), row.Get("to")) {
			row = row.Without("from")
		}
		return withEtherscanStatus(r, row)
	},
}

var etherscanTransfers = export{
	name:    "Etherscan's export of transfers",
	matches: isTransfers,
	adjust: func(r *fields.Reader, row fields.Row) fields.Row {
		return withEtherscanStatus(r, oneOfTransaction(r, row))
	},
}

func isTransfers(header fields.Row) bool {
	return header.Names("blockno") && header.Names("tokenvalue", "tokensymbol", "tokenid", "token", "parenttxfrom")
}

// withEtherscanStatus reads a blank status as a success, and one such as "Error(0)" as a failure.
func withEtherscanStatus(r *fields.Reader, row fields.Row) fields.Row {
	status := row.Get("status")
	switch {
	case !row.Names("errcode"), !row.Has("txHash"):
		return row
	case status == "" && row.Get("errcode") == "":
		return append(row.Without("status"), r.Cell("status", "success"))
	case status == "" || strings.HasPrefix(status, "Error"):
		return append(row.Without("status"), r.Cell("status", "failure"), r.Cell("error", row.Get("errcode")))
	}
	return row
}

var blockscoutTransfers = export{
	name:    "Blockscout's export of transfers",
	matches: func(header fields.Row) bool { return header.Names("tokenstransferred") },
	adjust:  oneOfTransaction,
}

var safeTransfers = export{
	name:    "Safe's export of transfers",
	matches: func(header fields.Row) bool { return header.Names("safeaddress") && header.Names("assettype") },
	adjust: func(r *fields.Reader, row fields.Row) fields.Row {
		// What the Safe only received has no nonce, and is someone else's transaction.
		if row.Get("nonce") == "" {
			return oneOfTransaction(r, row)
		}
		return append(oneOfTransaction(r, row), r.Cell("agent", row.Get("safeaddress")))
	},
}

var duneEvents = export{
	name:    "Dune's export of events",
	matches: func(header fields.Row) bool { return header.Names("evttxhash") },
	adjust:  oneOfTransaction,
}

// oneOfTransaction drops what belongs to a single transfer, so that a transaction's rows are one execution.
// Its "from" is whoever gave the tokens, and a Safe's nonce is no account's.
func oneOfTransaction(_ *fields.Reader, row fields.Row) fields.Row {
	return row.Without("from", "fromaddress", "sender", "nonce", "type", "note", "to", "toaddress")
}
