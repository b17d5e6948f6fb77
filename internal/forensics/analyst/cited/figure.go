package cited

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A unit is one of these, or a token's symbol in lower case. A symbol that a contract chose keeps its fence.
type unit string

const (
	count     unit = ""
	index     unit = "#"
	dollars   unit = "$"
	percent   unit = "%"
	baseUnits unit = "base units"
	// someToken fits any symbol, and unstated nothing: no evidence says "twice" or "thousands".
	someToken unit = "some token"
	unstated  unit = "not stated"
)

func (u unit) isSymbol() bool {
	return !slices.Contains([]unit{count, index, dollars, percent, baseUnits, someToken, unstated}, u)
}

// A figure is a number with what is written around it.
type figure struct {
	// value is never negative, and is nil if the number is malformed. step is the worth of its last digit that counts.
	value, step *big.Rat
	unit        unit
	// sign is 0 if none is written.
	sign int
	// rough is set by "about" and by a suffix. Only then may a count be rounded.
	rough bool
	// open is set if no noun follows a figure without a unit, which may then be an amount.
	open bool
}

func power(exponent int) *big.Rat {
	r, _ := new(big.Rat).SetString("1e" + strconv.Itoa(exponent))
	return r
}

func (f *figure) scale(exponent int) {
	f.value = new(big.Rat).Mul(f.value, power(exponent))
	f.step = new(big.Rat).Mul(f.step, power(exponent))
}

func oneOf(words string) func(string) bool {
	list := strings.Fields(words)
	return func(w string) bool { return slices.Contains(list, w) }
}

var (
	wellFormed = regexp.MustCompile(`^(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)?(?:\.(\d+))?$`)
	exponent   = regexp.MustCompile(`^e[-+]?\d{1,2}$`)
	ticker     = regexp.MustCompile(`[A-Z].*[A-Z]`)
	// plainSymbol can pass for no figure, citation or sentence.
	plainSymbol = regexp.MustCompile(`^\d?[a-z]{2}[a-z._₮-]*\d{0,2}[a-z]*$|^[a-z]$`)

	isHedge   = oneOf("about roughly approximately approx around nearly almost some ~")
	isIndexer = oneOf("index indexes indices position positions transaction transactions tx txs")
	isJoiner  = oneOf(", and or to")
	isFiller  = oneOf("more fewer less extra of in its the your (")
	isNoNoun  = oneOf("instead rather of to and or in with without than versus vs alone more less fewer " +
		"against at for from when if but as is was would it")
)

// unitWords has the units that no token's symbol can take over, with the power of ten that each is of its unit.
var unitWords = map[string]struct {
	unit  unit
	scale int
}{
	"%": {percent, 0}, "percent": {percent, 0}, "per cent": {percent, 0},
	"pct": {percent, 0}, "percentage": {percent, 0},
	"bp": {percent, -2}, "bps": {percent, -2}, "basis points": {percent, -2},
	"$": {dollars, 0}, "usd": {dollars, 0}, "dollar": {dollars, 0}, "dollars": {dollars, 0},
	"us dollars": {dollars, 0}, "cents": {dollars, -2},
	"eth": {"eth", 0}, "ether": {"eth", 0}, "gwei": {"eth", -9},
	"wei": {baseUnits, 0}, "base units": {baseUnits, 0}, "base unit": {baseUnits, 0}, "raw units": {baseUnits, 0},
	"token": {someToken, 0}, "tokens": {someToken, 0}, "x": {unstated, 0}, "times": {unstated, 0},
}

// suffixes are powers of ten.
var suffixes = map[string]int{
	"hundred": 2,
	"k":       3, "thousand": 3,
	"m": 6, "mm": 6, "mn": 6, "million": 6,
	"b": 9, "bn": 9, "billion": 9,
	"t": 12, "trillion": 12,
}

// figure takes the one that starts at the next piece, if any does.
func (r *reader) figure() (f figure, found bool) {
	start, digits := r.next, r.at(r.next).text
	if r.at(start).kind == number {
		r.next++
	} else {
		digits = r.spelled()
	}
	if digits == "" {
		return f, false
	}
	parts := wellFormed.FindStringSubmatch(digits)
	runsOn := r.at(r.next).kind == number && !r.startsSymbol(r.next) && r.at(start-1).text != "#"
	if parts == nil || len(digits) > 120 || runsOn {
		return f, true
	}
	f.value, _ = new(big.Rat).SetString(strings.ReplaceAll(digits, ",", ""))
	f.step = power(-len(parts[1]))
	mayBeIndex := r.before(&f, start)
	if f.rough && parts[1] == "" {
		f.step = power(len(f.value.RatString()) - len(strings.TrimRight(f.value.RatString(), "0")))
	}
	if f.unit != index {
		r.suffix(&f)
		r.unit(&f)
	}
	if f.unit == count && mayBeIndex {
		f.unit = index
	}
	f.open = r.at(r.next).kind != word || isNoNoun(r.at(r.next).lower)
	if (f.unit == count || f.unit == someToken) && r.next-start <= 2 && r.at(start).lower == "one" && digits == "1" {
		r.next = start // it is mostly a pronoun
		return f, false
	}
	r.taken, r.inList = r.next, f.unit == index
	return f, true
}

// before reads back from a number for its sign, a unit and a hedge.
func (r *reader) before(f *figure, start int) (mayBeIndex bool) {
	i := start - 1
	for ; i >= r.taken; i-- {
		p, tight := r.at(i), r.at(i+1).glued
		// A hyphen that joins two things is no sign.
		joins := p.glued && (r.at(i-1).isWordlike() || r.at(i-1).text == "%")
		switch {
		case p.text == "#" && r.at(i-1).lower != "block":
			f.unit = index
		case p.text == "$":
			f.unit = dollars
		case p.text == "-" && tight && !joins, p.lower == "minus", p.lower == "negative":
			f.sign = -1
		case p.text == "+" && tight:
			f.sign = 1
		case p.kind == word && ticker.MatchString(p.text) && f.unit == count:
			f.unit, _, _ = r.unitNamed(p)
		default:
			f.rough = isHedge(p.lower)
			continuesList := r.inList && i-r.taken <= 1 && isJoiner(p.lower) && isJoiner(r.at(r.taken).lower)
			return isIndexer(p.lower) || continuesList
		}
	}
	return false
}

// run is the pieces from i that no space divides, as each of its beginnings.
func (r *reader) run(i int) (texts []string) {
	for text := ""; r.at(i).kind != nothing && len(texts) < 6 && (text == "" || r.at(i).glued); i++ {
		text += r.at(i).lower
		texts = append(texts, text)
	}
	return texts
}

func (r *reader) startsSymbol(i int) bool {
	return slices.ContainsFunc(r.run(i), func(text string) bool { return r.symbols[text] != count })
}

func (r *reader) suffix(f *figure) {
	for n, text := range r.run(r.next) {
		if exponent.MatchString(text) && r.at(r.next).glued {
			e, _ := strconv.Atoi(text[1:])
			f.scale(e)
			r.next += n + 1
			return
		}
	}
	for ; suffixes[r.at(r.next).lower] > 0; r.next++ {
		f.scale(suffixes[r.at(r.next).lower])
		f.rough = true
	}
}

// unit takes the one after a number, as in "5 DAI", "5 more DAI" or "a 5-DAI fee".
func (r *reader) unit(f *figure) {
	i := r.next
	for f.unit == count && (isFiller(r.at(i).lower) || (r.at(i).text == "-" && r.at(i).glued)) {
		i++
	}
	u := count
	scale := 0
	length := 0
	if two, ok := unitWords[r.at(i).lower+" "+r.at(i+1).lower]; ok {
		u = two.unit
		scale = two.scale
		length = 2
	} else if named, e, ok := r.unitNamed(r.at(i)); ok && (r.at(i).text != "$" || r.at(i+1).kind != number) {
		u = named
		scale = e
		length = 1
	}
	for n, text := range r.run(i) {
		if n > 0 && r.symbols[text] != count {
			u = r.symbols[text]
			scale = 0
			length = n + 1
		}
	}
	if length == 0 {
		return
	}
	f.scale(scale)
	r.next = i + length
	if f.unit != count && f.unit != u {
		u = unstated
	}
	f.unit = u
}

func (r *reader) unitNamed(p piece) (u unit, scale int, ok bool) {
	if known, ok := unitWords[p.lower]; ok {
		return known.unit, known.scale, true
	}
	switch inner := unquoted(p.lower); {
	case r.symbols[inner] != count:
		return r.symbols[inner], 0, true
	case strings.HasPrefix(p.text, "«"), p.kind == quotation && plainSymbol.MatchString(inner):
		return unit("«" + inner + "»"), 0, true
	}
	return unit(p.lower), 0, (p.kind == word || p.kind == name) && ticker.MatchString(p.text)
}

// maxRounding is how far a rounded figure may be from the true one: 2k is not 1,700.
var maxRounding = big.NewRat(1, 20)

// restates reports whether f gives a fact, exactly or rounded to the nearest.
func (f figure) restates(fact figure) bool {
	switch {
	case f.unit == unstated:
		return false
	case f.unit == fact.unit, f.unit == someToken && fact.unit.isSymbol():
	case f.unit == count && f.open && (fact.unit == baseUnits || fact.unit.isSymbol()):
	default:
		return false
	}
	off := new(big.Rat).Sub(f.value, fact.value)
	off.Abs(off)
	if fact.unit == index || (fact.unit == count && !f.rough) {
		return off.Sign() == 0
	}
	return new(big.Rat).Add(off, off).Cmp(f.step) <= 0 && off.Cmp(new(big.Rat).Mul(fact.value, maxRounding)) <= 0
}
