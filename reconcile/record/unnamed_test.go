package record

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/testkit"
)

// A step is a line about one transaction, with no id. amount is that of its claim, if it has one.
type step struct{ status, action, amount, intent string }

func (s step) claim() (kind, to string) {
	if s.amount == "" {
		return "", ""
	}
	return "native.transfer", "$X"
}

func (s step) json() string {
	text := fmt.Sprintf(`{'txHash':'$A','status':'%s','action':'%s','intent':'%s'`, s.status, s.action, s.intent)
	if kind, to := s.claim(); kind != "" {
		text += fmt.Sprintf(`,'claim':{'kind':'%s','to':'%s','value':'%s'}`, kind, to, s.amount)
	}
	return text + "}"
}

func (s step) cells(separator string) string {
	kind, to := s.claim()
	return strings.Join([]string{"$A", s.status, s.action, s.intent, kind, to, s.amount}, separator)
}

func joinSteps(steps []step, separator string, write func(step) string) string {
	var lines []string
	for _, s := range steps {
		lines = append(lines, write(s))
	}
	return strings.Join(lines, separator)
}

var stepFormats = map[string]func([]step) string{
	"JSON Lines": func(steps []step) string { return joinSteps(steps, "\n", step.json) + "\n" },
	"JSON":       func(steps []step) string { return "[\n" + joinSteps(steps, ",\n", step.json) + "\n]\n" },
	"CSV": func(steps []step) string {
		const header = "hash,status,action,intent,claim.kind,claim.to,claim.value\n"
		return header + joinSteps(steps, "\n", func(s step) string { return s.cells(",") }) + "\n"
	},
	"Markdown": func(steps []step) string {
		const header = "|hash|status|action|intent|claim.kind|claim.to|claim.value|\n|-|-|-|-|-|-|-|\n"
		return header + joinSteps(steps, "\n", func(s step) string { return "|" + s.cells("|") + "|" }) + "\n"
	},
}

func statuses(r *Record) string {
	var list []string
	for _, e := range r.Executions {
		list = append(list, string(e.Status))
	}
	return strings.Join(list, " ")
}

func TestLinesWithOneHashAndNoID(t *testing.T) {
	for name, c := range map[string]struct {
		steps []step
		want  string
	}{
		"confirmed, then finalized": {[]step{{status: "confirmed"}, {status: "finalized"}}, "success"},
		"failed, then confirmed": {
			[]step{{status: "error", action: "pay", amount: "5"}, {status: "confirmed"}}, "success",
		},
		"confirmed, then dropped":    {[]step{{status: "sent"}, {status: "confirmed"}, {status: "dropped"}}, "failure"},
		"the first line comes again": {[]step{{status: "error"}, {status: "confirmed"}, {status: "error"}}, "failure"},
		"two identical lines":        {[]step{{status: "ok", amount: "5"}, {status: "ok", amount: "5"}}, "success"},
		"a reworded pending": {
			[]step{{status: "sent", action: "paying"}, {status: "ok", action: "paid"}}, "success",
		},
		"two actions": {
			[]step{{status: "ok", action: "rent"}, {status: "error", action: "tax"}}, "success failure",
		},
		"two intents": {
			[]step{
				{status: "ok", amount: "5", intent: "a"}, {status: "ok", amount: "5", intent: "b"},
				{status: "error", intent: "b"},
			},
			"success failure",
		},
		"a batch": {
			[]step{{status: "error", amount: "5"}, {status: "error", amount: "6"}, {status: "confirmed", amount: "6"}},
			"failure success",
		},
		"a batch and one outcome": {
			[]step{{status: "error", amount: "5"}, {status: "sent", amount: "6"}, {status: "finalized"}},
			"success success",
		},
	} {
		for format, write := range stepFormats {
			t.Run(name+"/"+format, func(t *testing.T) {
				whole := load(write(c.steps))
				if got := statuses(whole); got != c.want || len(whole.Rejected) > 0 {
					t.Fatalf("got %q, want %q; rejected %v", got, c.want, whole.Rejected)
				}
				if first := load(write(c.steps[:1])).Executions[0]; whole.Executions[0].ID != first.ID {
					t.Errorf("the id changed from %s to %s", first.ID, whole.Executions[0].ID)
				}
				live := follow(t)
				live.age = time.Minute
				for n := range c.steps {
					live.write(os.O_TRUNC, write(c.steps[:n+1]))
					live.again = time.Time{}
					testkit.Must(t, live.Poll(arrival))
				}
				testkit.Must(t, live.readAgain())
				if outline(live.Record) != outline(whole) {
					t.Errorf("followed, it is %s, and not %s", outline(live.Record), outline(whole))
				}
			})
		}
	}
}

// readAgain polls a file that was saved with no change.
func (f *followed) readAgain() error {
	f.age += time.Minute
	f.touch()
	f.again = time.Time{}
	return f.Poll(arrival)
}

func TestALifeGoesOnAfterRotation(t *testing.T) {
	f := follow(t)
	f.write(os.O_APPEND, step{status: "error", amount: "5"}.json()+"\n"+step{status: "error", amount: "6"}.json()+"\n")
	f.want(0, 1)
	testkit.Must(t, os.Rename(f.path, f.path+".1"))
	f.write(os.O_APPEND, step{status: "confirmed", amount: "6"}.json()+"\n")
	f.want(1)
	if got := statuses(f.Record); got != "failure success" {
		t.Errorf("got %s", got)
	}
}

func TestARotationWithinABatchLosesNoTransferAndAnEditAddsNone(t *testing.T) {
	f := follow(t)
	f.write(os.O_APPEND, "{'id':'a','status':'ok'}\n"+step{status: "ok", amount: "5"}.json()+"\n")
	f.want(0, 1)
	testkit.Must(t, os.Rename(f.path, f.path+".1"))
	f.write(os.O_APPEND, step{status: "ok", amount: "6"}.json()+"\n")
	f.want(2)
	f.write(os.O_TRUNC, step{status: "ok", amount: "60"}.json()+"\n")
	f.want(2)
}

func TestEachTransferOfALargeBatchHasOneLife(t *testing.T) {
	const transfers = 250
	var lines []string
	for _, status := range []string{"error", "confirmed", "finalized"} {
		for i := range transfers {
			lines = append(lines, step{status: status, amount: fmt.Sprint(i + 1)}.json())
		}
	}
	r := load(lines...)
	if want := strings.Join(slices.Repeat([]string{"success"}, transfers), " "); statuses(r) != want {
		t.Errorf("got %d executions: %s", len(r.Executions), statuses(r))
	}
}

func TestTwoAgentsInOneBundleStayTwo(t *testing.T) {
	r := load(`{'status':'ok','txHash':'$A','agent':'$X'}`, `{'status':'error','txHash':'$A','agent':'$Y'}`)
	if got := statuses(r); got != "success failure" {
		t.Errorf("got %s", got)
	}
}

func TestGeneratedIDsAreThoseOfTheFirstRelease(t *testing.T) {
	r := load(`{'status':'confirmed','txHash':'$A'}`, `{'status':'finalized','txHash':'$A'}`)
	if got, want := outline(r), "069843ec1f29dfc1/0 success a"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
