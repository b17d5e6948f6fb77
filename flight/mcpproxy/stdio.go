package mcpproxy

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"sync"
)

// Relay proxies the stdio transport. It closes toServer when the client's input ends, the client
// stops reading, or the recorder fails, and returns once fromServer has ended. A read of fromClient may outlast it.
func (p Proxy) Relay(fromClient io.Reader, toClient io.Writer, fromServer io.Reader, toServer io.WriteCloser) error {
	t, via := p.newTap(), &channel{session: "stdio"}
	hangUp := sync.OnceFunc(func() { _ = toServer.Close() }) // the server may have gone first
	defer hangUp()
	var writing sync.Mutex
	tell := func(lines []byte) {
		writing.Lock()
		defer writing.Unlock()
		if _, err := toClient.Write(lines); err != nil {
			hangUp() // what the server has yet to say is still recorded
		}
	}

	go func() {
		defer hangUp()
		err := eachRun(fromClient, func(lines []byte) bool {
			messages := readLines(lines)
			if t.fromClient(via, messages) != nil {
				tell(refusal(messages))
				return false
			}
			_, err := toServer.Write(lines)
			return err == nil
		})
		if err != nil {
			t.Warn(fmt.Sprint("cannot read from the client: ", err))
		}
	}()

	err := eachRun(fromServer, func(lines []byte) bool {
		t.fromServer(via, readLines(lines))
		tell(lines)
		if t.err() != nil {
			hangUp()
		}
		return true
	})
	if err != nil {
		err = fmt.Errorf("cannot read from the server: %w", err)
	}
	return cmp.Or(t.close("the server's output ended"), err)
}

// eachRun gives use the whole lines that have arrived together, so that they share a sync, until it returns false.
func eachRun(in io.Reader, use func(lines []byte) bool) error {
	for buffer := bufio.NewReaderSize(in, 64<<10); ; {
		lines, err := buffer.ReadBytes('\n')
		arrived, _ := buffer.Peek(buffer.Buffered()) // neither this nor Discard reads
		arrived = arrived[:bytes.LastIndexByte(arrived, '\n')+1]
		lines = append(lines, arrived...)
		_, _ = buffer.Discard(len(arrived))
		if (len(lines) > 0 && !use(lines)) || err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func readLines(lines []byte) (messages []message) {
	for line := range bytes.Lines(lines) {
		line = bytes.TrimRight(line, "\r\n")
		found := readMessages(line)
		// Python ends a line at a lone CR too, and so may find a call inside another message.
		if len(found) > 0 && !found[len(found)-1].unreadable() && bytes.ContainsRune(line, '\r') {
			found = append(found, message{raw: line})
		}
		messages = append(messages, found...)
	}
	return messages
}
