package effects

import (
	"maps"
	"slices"
	"unicode"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/text/unicode/norm"

	"github.com/reckon/reckon/internal/evm/chains"
)

// Imitated is the symbol of the coin or well-known token that another token's could be taken for, or "".
func Imitated(chain *chains.Chain, symbol string) string {
	if LooksLike(symbol, chain.Coin) {
		return chain.Coin
	}
	for _, address := range slices.SortedFunc(maps.Keys(chain.Tokens), common.Address.Cmp) {
		if real := chain.Tokens[address].Symbol; LooksLike(symbol, real) {
			return real
		}
	}
	return ""
}

// LooksLike takes a letter of another alphabet for any, since imitators pick those that look the same.
func LooksLike(symbol, real string) bool {
	want := visible(real)
	return len(want) > 0 && slices.EqualFunc(visible(symbol), want, func(r, w rune) bool {
		isForeign := r > unicode.MaxASCII &&
			!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
		return r == w || (isForeign && unicode.IsLetter(r))
	})
}

// visible is a symbol in capitals, without accents, spaces, and characters that take no room.
func visible(symbol string) (letters []rune) {
	for _, r := range norm.NFKD.String(symbol) {
		if !unicode.In(r, unicode.Mark, unicode.Z, unicode.C, unicode.Other_Default_Ignorable_Code_Point) {
			letters = append(letters, unicode.ToUpper(r))
		}
	}
	return letters
}
