package format

// This file lists the formats. Each has a file of its own.

// layouts are the ways in which a file's text may be laid out. The first to know a line decides.
func layouts() []*layout {
	return []*layout{jsonDocument, jsonLines, markdown, delimited, list, textLog}
}

// dialects are the tools whose JSON has a meaning of its own.
func dialects() []dialect {
	return []dialect{foundry{}, keeperHub{}, newIgnition(), relayed{}}
}

// exports are the tables whose columns have a meaning of their own.
var exports = []export{etherscanTransactions, etherscanTransfers, blockscoutTransfers, safeTransfers, duneEvents}
