package format

import "bytes"

// relayed is a program's line inside the JSON of Docker's log file or of journalctl -o json.
type relayed struct{}

func (relayed) name() string { return "a log, as Docker or journald keeps it" }

func (relayed) read(p *Parser, o object) bool {
	var line string
	switch {
	case o.row.Member("stream") != "" && o.row.Names("log"):
		line = o.row.Member("log")
	case o.row.Member("__CURSOR") != "":
		line = o.row.Member("MESSAGE")
	default:
		return false
	}
	p.log.active = true
	p.log.certain = true
	p.log.recent.dropLast()
	p.streamLine(o.line, bytes.TrimSpace([]byte(line)))
	return true
}
