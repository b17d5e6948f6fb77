package solidity

// The parts of ERC-20 that several packages read.
var (
	Transfer     = NewFunc("transfer(address,uint256)")
	TransferFrom = NewFunc("transferFrom(address,address,uint256)")
	Approve      = NewFunc("approve(address,uint256)")

	TransferTopic = Topic("Transfer(address,address,uint256)")
	ApprovalTopic = Topic("Approval(address,address,uint256)")
)
