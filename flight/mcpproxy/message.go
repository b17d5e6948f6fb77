package mcpproxy

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/flight/mcpproxy/internal/lax"
)

const callMethod = "tools/call"

// A message is one of JSON-RPC's. With only raw set, it is bytes that could not be read as one.
type message struct {
	raw               []byte
	method            string
	id, result, fault lax.Value
	params            lax.Members
	// disputed is set if another reader could find a different call in it.
	disputed bool
	batched  bool
}

func (m message) unreadable() bool { return m.method == "" && m.result == nil && m.fault == nil }

// readMessages finds every message in a line or a body. Whatever else is there makes one more, of the whole text:
// a server may be more forgiving still.
func readMessages(text []byte) (messages []message) {
	values, whole := lax.Split(text)
	for _, value := range values {
		batch := lax.Members{{Value: value}}
		if value.Is('[') {
			batch = value.Members()
		}
		for _, member := range batch {
			if m := readMessage(member.Value); m.unreadable() {
				whole = false
			} else {
				m.batched = value.Is('[')
				messages = append(messages, m)
			}
		}
	}
	if !whole {
		messages = append(messages, message{raw: text})
	}
	return messages
}

func readMessage(value lax.Value) message {
	members := value.Members()
	m := message{
		raw: value, method: members.Get("method").Text(), params: members.Get("params").Members(),
		id: members.Get("id"), result: members.Get("result"), fault: members.Get("error"),
	}
	if slices.ContainsFunc(members, func(member lax.Member) bool {
		return strings.EqualFold(member.Name, "method") && strings.EqualFold(member.Value.Text(), callMethod)
	}) {
		m.disputed = m.method != callMethod ||
			members.Disputed("method", "id", "params") ||
			m.params.Disputed("name", "arguments") ||
			!members.Get("params").Is('{')
		m.method = callMethod
	}
	return m
}

// refusal answers the requests among messages that were not forwarded, a line each, and those of batches in one.
func refusal(messages []message) (lines []byte) {
	var batch [][]byte
	for _, m := range messages {
		if m.method == "" || !m.id.Present() {
			continue
		}
		const format = `{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,` +
			`"message":"reckon cannot record, so it did not forward this request"}}`
		reply := fmt.Appendf(nil, format, m.id)
		if m.batched {
			batch = append(batch, reply)
		} else {
			lines = append(append(lines, reply...), '\n')
		}
	}
	if batch != nil {
		lines = fmt.Appendf(lines, "[%s]\n", bytes.Join(batch, []byte(",")))
	}
	return lines
}
