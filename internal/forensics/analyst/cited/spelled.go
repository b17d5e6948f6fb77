package cited

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	small = strings.Fields("zero one two three four five six seven eight nine " +
		"ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen")
	tens  = strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety")
	large = map[string]int64{"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}

	// vague words give a size with no number to check.
	vague = regexp.MustCompile(`^(percent|(twen|thir|for|fif|six|seven|eigh|nine)ty[a-z]+|` +
		`half|halve[ds]?|twice|thrice|(doubl|tripl|quadrupl)(ed?|es|ing)|[a-z]{3,}fold|` +
		`tens|(dozen|hundred|thousand|[a-z]+illion|quarter)s?|thirds|fifths|tenths)$`)
	fraction = regexp.MustCompile(`^(third|fourth|fifth|sixth|seventh|eighth|ninth|` +
		`tenth|twentieth|hundredth|thousandth)$`)
)

func belowHundred(w string) (int64, bool) {
	if i := slices.Index(tens, w); i >= 0 {
		return int64(20 + 10*i), true
	}
	i := slices.Index(small, w)
	return int64(i), i >= 0
}

// spelled takes a number in English words, and returns its digits, or "" if there is none.
func (r *reader) spelled() string {
	group, ok := belowHundred(r.at(r.next).lower)
	if !ok {
		return ""
	}
	var total int64
	r.next++
	for {
		i := r.next
		isHyphen := r.at(i).text == "-" && r.at(i).glued
		isAnd := r.at(i).lower == "and" && total+group >= 100 && group%100 == 0
		if isHyphen || isAnd {
			i++
		}
		w := r.at(i).lower
		switch n, ok := belowHundred(w); {
		case ok && total+group > 0 && (group%100 == 0 || (group%10 == 0 && group%100 >= 20 && n < 10)):
			group += n
		case w == "hundred" && group > 0 && group < 100:
			group *= 100
		case large[w] > 0 && group > 0:
			total, group = total+group*large[w], 0
		default:
			return strconv.FormatInt(total+group, 10)
		}
		r.next = i + 1
	}
}
