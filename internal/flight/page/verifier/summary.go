package verifier

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

// A State decides a colour and a shape.
type State string

// The console's three states, and one for what was not tried.
const (
	Agrees       State = "agrees"
	Undetermined State = "undetermined"
	Divergent    State = "divergent"
	Idle         State = "idle"
)

// A Mark is a state with its word.
type Mark struct {
	State State  `json:"state"`
	Word  string `json:"word"`
}

var outcomeStates = map[flight.Outcome]State{
	flight.Holds:     Agrees,
	flight.Failed:    Divergent,
	flight.Undecided: Undetermined,
	flight.Unchecked: Undetermined,
	flight.Skipped:   Idle,
}

func markOf(o flight.Outcome) Mark { return Mark{outcomeStates[o], string(o)} }

// A Summary is what a reader in a hurry needs. It claims no more than was checked.
type Summary struct {
	Mark
	Headline string `json:"headline"`
	Lead     Text   `json:"lead"`
	// Step is what the step says. It is empty unless the proof holds.
	Step    []Fact   `json:"step"`
	Answers []Answer `json:"answers"`
}

// An Answer is to one of the questions that a stranger has.
type Answer struct {
	Mark
	Question string `json:"question"`
	Text     Text   `json:"text"`
	Facts    []Fact `json:"facts"`
	// Caveat is what the answer does not show.
	Caveat string `json:"caveat"`
}

func (f finding) check(name string) flight.Check {
	return f.Checks[slices.IndexFunc(f.Checks, func(c flight.Check) bool { return c.Name == name })]
}

func (f finding) summary() Summary {
	if !f.Valid {
		return f.failure()
	}
	d, ok := f.Proof.(*flight.Disclosure)
	if !ok {
		return f.evidence(f.Proof.(*flight.Evidence).Fault)
	}
	s := Summary{
		Mark:    Mark{Undetermined, "partly verified"},
		Lead:    line(f.source()),
		Step:    f.step(d),
		Answers: []Answer{f.who(), f.when(d), f.whether(d)},
	}
	switch claim := f.check("claim").Outcome; {
	case claim == flight.Failed:
		s.Mark, s.Headline = Mark{Divergent, "contradicted"}, "The step is signed, and the chain contradicts it"
	case f.Has(flight.Unchecked):
		s.Headline = "The signature holds, but the chain could not be fully read"
	case d.Anchor == nil && claim == flight.Holds:
		s.Headline = "The chain " + flightreport.Confirmation(d.Step.Status) + ", but it is not anchored"
	case d.Anchor == nil:
		s.Headline = "The signature holds, but the step is not anchored"
	case f.Witness == nil:
		s.Headline = "The signature holds. The anchor has not been read yet"
	case claim == flight.Holds && d.Step.Status != flight.Success:
		s.Mark = Mark{Agrees, "verified " + string(d.Step.Status)}
		s.Headline = "The chain " + flightreport.Confirmation(d.Step.Status)
		s.Lead = line(paint.Sentence(f.Claim.Reason) + " " + f.source())
	case claim == flight.Holds:
		s.Mark, s.Headline = Mark{Agrees, "verified"}, "Signed, anchored, and confirmed by the chain"
	default:
		s.Headline = "Signed and anchored. The chain cannot say if the step is true"
	}
	return s
}

// step is the step's name, its status and its claim, in words.
func (f finding) step(d *flight.Disclosure) []Fact {
	const maxClaim = 300
	claim := f.ClaimInWords()
	switch o, disclosed := d.Opened[flight.Claim]; {
	case claim != "" && d.Step.Status != flight.Success:
		claim = "On success, it would have " + claim
	case claim != "":
		claim = "It " + claim
	case !disclosed:
		claim = "not disclosed"
	case o.Text != nil:
		claim = "“" + safetext.Clip(*o.Text, maxClaim) + "”"
	case o.JSON != nil:
		claim = "not of a kind that can be checked: it is shown below"
	default:
		claim = "none"
	}
	return []Fact{
		{fmt.Sprint("Step ", d.Step.Seq), line(d.Step.Name)},
		{"Reported", line(string(d.Step.Status))},
		{"Claim", line(claim)},
	}
}

// evidence is never drawn as agreeing, which a stranger would take for a clean log.
func (f finding) evidence(fault flight.Fault) Summary {
	s := Summary{
		Mark:     Mark{Divergent, "fault proven"},
		Headline: "The evidence holds: this key signed a faulty log",
		Lead:     sentence(strings.TrimPrefix(f.check("fault").Text, string(fault)+": ")),
		Answers:  []Answer{f.who()},
	}
	if fault == flight.Gap || fault == flight.Altered {
		s.Mark = Mark{Undetermined, "blames nobody"}
		s.Headline = "The evidence holds, but only of the auditor's copy"
	}
	return s
}

func (f finding) failure() Summary {
	at := slices.IndexFunc(f.Checks, func(c flight.Check) bool { return c.Outcome == flight.Failed })
	name := f.Checks[at].Name
	label := flightreport.CheckLabel(name)
	lead := fmt.Sprintf("It stops at check %d of %d, the %s. Believe nothing that it shows.",
		at+1, len(f.Checks), label)
	if d, ok := f.Proof.(*flight.Disclosure); ok && name == "attestation" {
		contract := cmp.Or(f.namedEAS, chains.Known(d.Anchor.ChainID).EAS)
		lead += fmt.Sprintf(" %s The anchor was looked for in the contract at %s.", f.source(), show.Hex(contract))
	}
	headline := "The proof fails: " + checkWords[name].failure
	return Summary{Mark: Mark{Divergent, "failed"}, Headline: headline, Lead: line(lead)}
}

// source names whom the result rests on.
func (f finding) source() string {
	var names []string
	for _, client := range f.asked {
		names = append(names, client.Name())
	}
	switch {
	case len(names) > 0:
		return "The chain was asked through " + strings.Join(slices.Compact(names), " and ") + "."
	case f.form != nil:
		return "This much was checked on your device. Ask the chain, below, for the rest."
	}
	return ""
}

func (f finding) who() Answer {
	return Answer{
		Mark:     Mark{Agrees, "signed"},
		Question: "Who signed it?",
		Facts:    []Fact{{"Key", line(show.Hex(f.Signer))}},
		Caveat:   "Anyone can make a key. Compare this one with the address that you know the agent by.",
	}
}

func (f finding) when(d *flight.Disclosure) Answer {
	a := Answer{Question: "When did it exist?"}
	if d.Anchor == nil {
		a.Mark = Mark{Undetermined, "not anchored"}
		a.Text = line("Nothing shows when. The key's holder could have written it at any time, even today.")
		return a
	}
	chain := chains.Known(d.Anchor.ChainID)
	switch c := f.check("attestation"); {
	case c.Outcome == flight.Unchecked:
		a.Mark = Mark{Undetermined, "could not be read"}
		a.Text = sentence(c.Text)
		a.Caveat = "That counts neither for the proof nor against it."
	case f.Witness == nil:
		a.Mark = Mark{Undetermined, "not read yet"}
		a.Text = line("The proof names an anchor on " + chain.Name + ". Only the chain can say if it is there.")
	default:
		at := show.Time(time.Unix(int64(d.Anchor.Time), 0))
		a.Mark = Mark{Agrees, "anchored"}
		a.Text = line(fmt.Sprintf("No later than %s, in block %s of %s.", at, show.Number(f.Witness.Block), chain.Name))
		if f.Witness.EAS != chain.EAS {
			a.Caveat = "That is the word of the contract that you named, which is not a well-known EAS."
		}
	}
	return a
}

func (f finding) whether(d *flight.Disclosure) Answer {
	a := Answer{Question: "Is it true?"}
	c, j := f.check("claim"), f.Claim
	switch {
	case c.Outcome == flight.Unchecked:
		a.Mark = Mark{Undetermined, "could not be compared"}
		a.Text = sentence(c.Text)
	case j == nil:
		a.Mark = Mark{Undetermined, "not compared yet"}
		a.Text = line("A signature shows what the agent said, and not what it did.")
	default:
		a.Mark = Mark{outcomeStates[c.Outcome], string(j.Verdict)}
		a.Text = sentence(j.Reason)
		a.Caveat = f.actor()
		for _, fact := range []Fact{{"Claimed", line(j.Claimed)}, {"Happened", line(j.Actual)}} {
			if fact.Text != nil {
				a.Facts = append(a.Facts, fact)
			}
		}
		if f.form != nil && f.form.Claims {
			a.Facts = append(a.Facts, Fact{"Chain", line(chainName(cmp.Or(d.Step.ChainID, f.served)))})
		}
		if j.Verdict == flight.Confirmed {
			compared := " Only the status and the claim were compared"
			if d.Opened[flight.Claim].JSON == nil {
				compared = " The step makes no claim, so only its status was compared"
			}
			a.Caveat = strings.TrimSpace(a.Caveat + compared + ": the rest is the agent's word.")
		}
	}
	return a
}

var testNetwork = regexp.MustCompile(`sepolia|hoodi|amoy|testnet|^dev$|^anvil$`)

// chainName points out a test network, which a stranger would not know by its name.
func chainName(id uint64) string {
	name := chains.Known(id).Name
	if testNetwork.MatchString(name) {
		return name + ", a test network whose coins have no value"
	}
	return name
}

// actor says whose the transaction is, where that is less than proven to be the signer's.
func (f finding) actor() string {
	switch j := f.Claim; {
	case j.SignerTied, j.Actor == common.Address{}:
		return ""
	case j.Actor == f.Signer:
		return "The chain indicates, short of proof, that the key caused the transaction."
	}
	return "The transaction is by the wallet that you named. Nothing on chain ties that wallet to the key."
}
