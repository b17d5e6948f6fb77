package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

var (
	bullet  = regexp.MustCompile(`^([-*+•]|\d+[.)]) +`)
	comment = regexp.MustCompile(`(^| |\t)(#|//).*`)
)

var list = &layout{name: "a list of hashes", starts: startsList, read: (*Parser).readList}

func startsList(s *sniffer) bool {
	if s.mayBeLog || len(s.text) > maxHeader || bytes.ContainsRune(s.text, '|') {
		return false
	}
	listed, err := hashesIn(s.text)
	if err != nil || len(listed) == 0 {
		return false
	}
	// Under a heading such as "Private keys" they are no transactions, which a log's reader can tell.
	if title := hashes.Words(string(s.earlier)); hashes.IsSecret(title) {
		s.mayBeLog = true
		return false
	}
	return true
}

// hashesIn wants nothing else on the line, since any other word might say that the transaction failed.
func hashesIn(line []byte) ([]string, error) {
	text := bullet.ReplaceAllString(string(line), "")
	listed := fields.Link.FindAllString(text, -1)
	text = comment.ReplaceAllString(fields.Link.ReplaceAllString(text, " "), "")
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' }
	listed = append(listed, strings.FieldsFunc(text, isSeparator)...)
	for _, word := range listed {
		_, _, err := fields.ParseHash(word)
		switch {
		case err != nil && (strings.HasPrefix(word, "0x") || strings.HasPrefix(word, "[")):
			return nil, fmt.Errorf("%q: %w", fields.Excerpt(word, 70), err)
		case err != nil || strings.EqualFold(word, "0x"):
			const advice = "%q is no hash or link: a list has nothing else, and a table needs a header"
			return nil, fmt.Errorf(advice, fields.Excerpt(word, 40))
		}
	}
	return listed, nil
}

// readList passes over a title above the first hash, and over what a later heading calls secret.
func (p *Parser) readList(text io.Reader, f finding) error {
	underSecret := false
	return p.eachLine(text, func(number int, line []byte) {
		listed, err := hashesIn(line)
		isSecret := hashes.IsSecret(hashes.Words(string(line[:min(len(line), maxHeader)])))
		if len(listed) == 0 && len(line) > 0 {
			underSecret = isSecret
		}
		if err != nil && (number > f.line || bytes.Contains(line, []byte("0x"))) && !isRemark(line) {
			p.reject(number, line, err)
		}
		for _, text := range listed {
			if isSecret || underSecret {
				p.sink.Reject(number, line, "it is labelled as a key or a secret, so it is not looked up")
				break
			}
			p.listed(object{line: number, text: line}, text)
		}
	})
}

// listed reads a hash or a link as a reported success.
func (p *Parser) listed(o object, text string) {
	hash, chainID, err := fields.ParseHash(text)
	e := &reconcile.Execution{ID: hash.Hex()[:18], ChainID: chainID, Status: reconcile.StatusSuccess, TxHash: hash}
	if err == nil && !e.HasHash() {
		err = errors.New("the hash is empty")
	}
	if err == nil {
		err = p.inherit(e, o.around)
	}
	if err != nil {
		p.reject(o.line, o.text, err)
		return
	}
	p.emit(o, e, true)
}
