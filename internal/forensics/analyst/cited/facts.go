package cited

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/forensics"
)

// facts are what some evidence holds. Nothing in a fence is among its claims.
type facts struct {
	claims
	// text is all its wording in lower case, which may be quoted.
	text string
}

func (f *facts) merge(o *facts) {
	f.claims.merge(o.claims)
	f.text += o.text
}

// knowledge is a report, ready to check sentences against.
type knowledge struct {
	report   *forensics.Report
	evidence map[string]*facts
	symbols  map[string]unit
	names    map[string]bool
	// phrases has each run of parroted words in outside text.
	phrases map[string]bool
}

// parroted is how many words in a row are more than chance.
const parroted = 5

// commonNames have digits, and need no evidence.
const commonNames = "v2 v3 v4 L1 L2 token0 token1 sqrtPriceX96 " +
	"ERC20 ERC-20 ERC721 ERC-721 ERC1155 ERC-1155 ERC-4337 EIP-1559"

func gather(r *forensics.Report, own int) *knowledge {
	k := &knowledge{r, map[string]*facts{}, map[string]unit{}, map[string]bool{}, map[string]bool{}}
	k.addText(&facts{}, r.Code+" "+commonNames)
	for i, e := range r.Trail {
		f := &facts{}
		k.addSummary(f, e.Text)
		k.addValue(f, "", plainly(e.Result))
		if i < own {
			k.addValue(f, "", plainly(e.Inputs))
		}
		f.addExactAmounts()
		k.evidence[e.ID] = f
	}
	// What the investigation worked out from some evidence may be cited by it.
	findings := slices.Clone(r.Findings)
	for _, h := range r.Hypotheses {
		findings = append(findings, h.Finding)
	}
	for _, finding := range findings {
		for _, id := range finding.Cites() {
			k.addSummary(k.evidence[id], finding.Text())
		}
	}
	return k
}

// plainly gives values as their JSON has them. One that has none yields no facts.
func plainly(values map[string]any) (decoded any) {
	text, err := json.Marshal(values, jsontext.AllowInvalidUTF8(true))
	if err != nil || json.Unmarshal(text, &decoded) != nil {
		return nil
	}
	return decoded
}

// addSummary also lets the transactions that a text names be counted.
func (k *knowledge) addSummary(f *facts, text string) {
	named := map[string]bool{}
	for _, fig := range k.addText(f, text) {
		if fig.unit == index {
			named[fig.value.RatString()] = true
		}
	}
	if len(named) > 1 {
		f.addNumber(strconv.Itoa(len(named)), count, 0)
	}
}

var (
	// harmless names, such as UniswapV2Router, have too few digits to plant a figure.
	harmless = regexp.MustCompile(`^([a-z_]{3,})\d{1,2}[a-z_]*$`)
	integer  = regexp.MustCompile(`^-?\d+$`)
)

func (k *knowledge) addText(f *facts, text string) []figure {
	found := read(text, nil)
	found.figures = slices.DeleteFunc(found.figures, func(fig figure) bool { return fig.unit == unstated })
	f.merge(&facts{found.claims, strings.ToLower(text) + "\n"})
	for _, n := range found.names {
		k.names[n] = true
	}
	for _, fig := range found.figures {
		// A well-known token's symbol means that token, whoever else has taken it.
		symbol := unquoted(string(fig.unit))
		if fig.unit.isSymbol() && plainSymbol.MatchString(symbol) && k.symbols[symbol] != unit(symbol) {
			k.symbols[symbol] = fig.unit
			found.quotations = append(found.quotations, symbol)
		}
	}
	for _, outside := range found.quotations {
		inner := read(strings.ReplaceAll(outside, `"`, " "), nil)
		for _, n := range inner.names {
			if parts := harmless.FindStringSubmatch(n); parts != nil && unitWords[parts[1]].unit == count {
				k.names[n] = true
			}
		}
		for _, phrase := range phrasesOf(inner.words) {
			k.phrases[phrase] = true
		}
	}
	return found.figures
}

func phrasesOf(words []string) (phrases []string) {
	for i := parroted; i <= len(words); i++ {
		phrases = append(phrases, strings.Join(words[i-parroted:i], " "))
	}
	return phrases
}

// parrots reports whether words repeat outside text as their own.
func (k *knowledge) parrots(words []string) bool {
	return slices.ContainsFunc(phrasesOf(words), func(phrase string) bool { return k.phrases[phrase] })
}

func (k *knowledge) hasName(n string) bool { return k.names[n] }

var isIndexField = oneOf("index front back jit kept removed removedInTurn writers tried flipped legs")

// addValue takes a number's unit from the name of its field.
func (k *knowledge) addValue(f *facts, field string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for name, inner := range v {
			k.addText(f, name)
			k.addValue(f, name, inner)
		}
	case []any:
		for _, inner := range v {
			k.addValue(f, field, inner)
		}
	case string:
		if integer.MatchString(v) {
			f.addNumber(v, baseUnits, 0)
		} else {
			k.addText(f, v)
		}
	case float64:
		switch digits := strconv.FormatFloat(v, 'f', -1, 64); {
		case isIndexField(field):
			f.addNumber(digits, index, 0)
		case strings.HasSuffix(strings.ToLower(field), "usd"):
			f.addNumber(digits, dollars, 0)
		case field == "share" || field == "rateChange":
			f.addNumber(digits, percent, 2)
		default:
			f.addNumber(digits, count, 0)
		}
	}
}

func (f *facts) addNumber(digits string, u unit, scale int) {
	if n, ok := new(big.Rat).SetString(digits); ok {
		fig := figure{sign: min(0, n.Sign()), unit: u, value: n.Abs(n), step: power(0)}
		fig.scale(scale)
		f.figures = append(f.figures, fig)
	}
}

// addExactAmounts pairs each amount in a text, which is cut to six digits, with its exact value in base units.
func (f *facts) addExactAmounts() {
	stated := f.figures
	for _, written := range stated {
		if !written.unit.isSymbol() || written.value.Sign() == 0 {
			continue
		}
		leading := strings.Trim(strings.Replace(written.value.FloatString(36), ".", "", 1), "0")
		leading += strings.Repeat("0", max(0, 6-len(leading)))
		for _, exact := range stated {
			if exact.unit == baseUnits && strings.HasPrefix(exact.value.RatString()+"00000", leading) {
				exact.unit = written.unit
				twice := new(big.Rat).Add(written.value, written.value)
				for exact.value.Cmp(twice) > 0 {
					exact.scale(-1)
				}
				if exact.value.Cmp(written.value) >= 0 {
					f.figures = append(f.figures, exact)
				}
			}
		}
	}
}

// hasFigure requires a written sign to match the evidence's. A loss may be given without its minus.
func (f *facts) hasFigure(said figure) bool {
	positive, negative := false, false
	for _, fact := range f.figures {
		if said.restates(fact) {
			positive = positive || fact.sign >= 0
			negative = negative || fact.sign < 0
		}
	}
	switch said.sign {
	case -1:
		return negative
	case 1:
		return positive && !negative
	}
	return positive || negative
}

var elision = regexp.MustCompile(`…|\.+`)

// hasHash takes a hash whole, or shortened to at least four of its first digits.
func (f *facts) hasHash(said string) bool {
	const leastHead, address = len("0x") + 4, len("0x") + 40
	ends := append(elision.Split(said, 2), "")
	head, tail := ends[0], ends[1]
	whole := len(ends) == 2 && len(said) >= address
	return len(head) >= leastHead && slices.ContainsFunc(f.hashes, func(fact string) bool {
		return fact == said || (!whole && strings.HasPrefix(fact, head) && strings.HasSuffix(fact[len(head):], tail))
	})
}
