package reconcile

import (
	"cmp"

	"github.com/reckon/reckon/internal/evm/wrapper"
)

// A Summary counts results.
type Summary struct {
	Total      int `json:"total"`
	Verifiable int `json:"verifiable"`
	Divergent  int `json:"divergent"`
	// DivergenceRate is Divergent ÷ Verifiable, or 0 when nothing is verifiable.
	DivergenceRate float64 `json:"divergenceRate"`
	// Verdicts and Attribution have every verdict and method, even at 0.
	Verdicts    map[Verdict]int `json:"verdicts"`
	Attribution map[string]int  `json:"attribution"`
	// Indicated counts the attributions that fall short of proof.
	Indicated int `json:"indicated"`
}

// Methods lists the methods of attribution, in the order in which they are tried.
func Methods() []string {
	return []string{wrapper.DirectSender, wrapper.RelayedCalldata, wrapper.RelayedLogs, byRecipient}
}

// Summarize counts the results of cases. One with no verdict counts as unchecked.
func Summarize(cases []Case) Summary {
	s := Summary{Total: len(cases), Verdicts: map[Verdict]int{}, Attribution: map[string]int{}}
	for _, v := range Verdicts() {
		s.Verdicts[v] = 0
	}
	for _, method := range Methods() {
		s.Attribution[method] = 0
	}
	for _, c := range cases {
		r := cmp.Or(c.Result, &Result{})
		verdict := cmp.Or(r.Verdict, Unchecked)
		s.Verdicts[verdict]++
		if verdict.Verifiable() {
			s.Verifiable++
		}
		if verdict.State() == Divergent {
			s.Divergent++
		}
		if a := r.Attribution; a != nil {
			s.Attribution[a.Method]++
			if a.Strength == Indicated {
				s.Indicated++
			}
		}
	}
	if s.Verifiable > 0 {
		s.DivergenceRate = float64(s.Divergent) / float64(s.Verifiable)
	}
	return s
}

// Count is the number of results in a state.
func (s Summary) Count(state State) (n int) {
	for verdict, count := range s.Verdicts {
		if verdict.State() == state {
			n += count
		}
	}
	return n
}
