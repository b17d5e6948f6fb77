package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

var (
	bullet  = regexp.MustCompile(`^([-*+•]|\d+[.)]) +`)
	comment = regexp.MustCompile(`(^| |\t)(#|//).*`)
)

// hashesIn wants nothing else on the line, since any other word might say that the transaction failed.
func hashesIn(line []byte) ([]string, error) {
	text := bullet.ReplaceAllString(string(line), "")
	hashes := fields.Link.FindAllString(text, -1)
	text = comment.ReplaceAllString(fields.Link.ReplaceAllString(text, " "), "")
	hashes = append(hashes, strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' })...)
	for _, word := range hashes {
		if _, _, err := fields.ParseHash(word); err != nil && (strings.HasPrefix(word, "0x") || strings.HasPrefix(word, "[")) {
			return nil, fmt.Errorf("%q: %w", safetext.Clip(word, 70), err)
		} else if err != nil || strings.EqualFold(word, "0x") {
			return nil, fmt.Errorf("%q is no hash or link: a list has nothing else, and a table needs a header", safetext.Clip(word, 40))
		}
	}
	return hashes, nil
}

// readList passes over a title above the first hash.
func (p *Parser) readList(text io.Reader, first int) error {
	return p.eachLine(text, func(number int, line []byte) {
		hashes, err := hashesIn(line)
		if err != nil && (number > first || bytes.Contains(line, []byte("0x"))) && !isRemark(line) {
			p.reject(number, line, err)
		}
		for _, hash := range hashes {
			p.listed(number, line, hash, nil)
		}
	})
}

// listed reads a hash or a link as a reported success.
func (p *Parser) listed(line int, content []byte, text string, shared fields.Row) {
	hash, chainID, err := fields.ParseHash(text)
	e := &reconcile.Execution{ID: hash.Hex()[:18], ChainID: chainID, Status: reconcile.StatusSuccess, TxHash: hash}
	if err == nil && !e.HasHash() {
		err = errors.New("the hash is empty")
	}
	if err == nil {
		err = p.inherit(e, shared)
	}
	if err != nil {
		p.reject(line, content, err)
	} else {
		p.sink.Execution(line, e, true)
	}
}
