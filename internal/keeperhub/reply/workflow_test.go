package reply

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/internal/testkit/fuzzkit"
)

// read fails the test if the run's executions cost out of proportion to its text.
func read(t *testing.T, text string, logs ...string) (actions []string) {
	text, rows := strings.ReplaceAll(text, "'", `"`), strings.ReplaceAll("["+strings.Join(logs, ",")+"]", "'", `"`)
	var run Run
	testkit.Must(t, Decode([]byte(text), &run))
	testkit.Must(t, Decode([]byte(rows), &run.Logs))
	fuzzkit.Bounded(t, len(text+rows), func() {
		executions, _ := run.Executions()
		for _, e := range executions {
			actions = append(actions, e.Action)
		}
	})
	return actions
}

// green is a run in which only the trigger t ran. A step's name gives its kind, and each edge is "from>to".
func green(steps, edges []string) string {
	nodes, links := []string{`{'id':'t','type':'trigger'}`}, []string{}
	for _, id := range steps {
		action := "web3/transfer-funds"
		if id == "if" {
			action = "Condition"
		}
		nodes = append(nodes, fmt.Sprintf(
			`{'id':'%s','type':'action','data':{'enabled':%t,'config':{'actionType':'%s'}}}`, id, id != "off", action))
	}
	for _, edge := range edges {
		from, to, _ := strings.Cut(edge, ">")
		links = append(links, fmt.Sprintf(`{'source':'%s','target':'%s'}`, from, to))
	}
	return fmt.Sprintf(`{'id':'r','source':'workflow','status':'success','executionTrace':['t'],'workflow':{'nodes':[%s],'edges':[%s]}}`, strings.Join(nodes, ","), strings.Join(links, ","))
}

func TestAStepIsDueOnlyIfEveryWayToItWasSure(t *testing.T) {
	for edges, want := range map[string]string{
		"t>b b>a":          "a b",
		"t>a t>b a>b":      "a b",
		"t>a t>a":          "a",
		"t>if if>a a>b":    "",
		"t>a t>if if>a":    "",
		"t>off off>a":      "",
		"t>a a>b b>a":      "",
		"gone>a t>gone":    "",
		"t>a a>gone t>off": "a",
	} {
		got := strings.Join(read(t, green([]string{"a", "b", "if", "off"}, strings.Fields(edges))), " ")
		if got != want {
			t.Errorf("with %s, %q never ran, want %q", edges, got, want)
		}
	}
}

func TestALongChainOfStepsCostsLittle(t *testing.T) {
	const n = 2000
	steps, edges := []string{}, []string{"t>1"}
	for i := n; i > 0; i-- {
		steps, edges = append(steps, fmt.Sprint(i)), append(edges, fmt.Sprint(i, ">", i+1))
	}
	if got := len(read(t, green(steps, edges))); got != n {
		t.Errorf("%d steps never ran, want %d", got, n)
	}
}

func TestALongLoopCostsLittle(t *testing.T) {
	const n = 4000
	var logs []string
	for i := range n {
		logs = append(logs,
			fmt.Sprintf(`{'nodeId':'a','nodeType':'web3/transfer-funds','status':'success','output':{'transactionHash':'0x%064x'}}`, i+1))
	}
	if got := len(read(t, `{'id':'r','source':'workflow','status':'success'}`, logs...)); got != n {
		t.Errorf("there are %d executions, want %d", got, n)
	}
}
