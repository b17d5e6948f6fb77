package record

import (
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
)

func TestALineMayNameItsOrder(t *testing.T) {
	hash := common.Hash{0xa}.Hex()
	uid := hash + strings.Repeat("ee", 20) + "ffffffff"
	for _, c := range []struct{ lines, want, uid string }{
		{`{'id':'o','orderUid':'$U','status':'cancelled'}`, "o/0 failure a", uid},
		{`{'id':'o','uid':'$U','status':'fulfilled'}`, "o/0 success a", uid},
		{`{'id':'o','order_hash':'$a','status':'expired'}`, "o/0 failure a", hash},
		{`{'id':'o','orderUid':'$U','txHash':'$B','status':'filled'}`, "o/0 success b", uid},
		{`{'id':'o','orderUid':'$U','status':'open'}` + "\n" + `{'id':'o','status':'cancelled'}`, "o/0 failure a", uid},
		{"id,orderUid,status\no,$U,filled", "o/0 success a", uid},
		{`{'id':'o','uid':'$C','txHash':'$B','status':'ok'}`, "o/0 success b", ""},
		{`{'id':'o','orderHash':'A-1041','txHash':'$B','status':'ok'}`, "o/0 success b", ""},
	} {
		r := load(strings.ReplaceAll(c.lines, "$U", uid))
		if got := outline(r); got != c.want || r.Executions[0].OrderUID != c.uid || len(r.Rejected)+len(r.Notes) > 0 {
			t.Errorf("%s is %s, with %v and %v", c.lines, got, r.Rejected, r.Notes)
		}
	}
	for line, want := range map[string]string{
		`{'id':'o','orderUid':'0x1234','status':'ok'}`: "56 bytes",
		`{'id':'o','txHash':'$A','status':'filled'}`:   "--map status.filled",
	} {
		if r := load(line); len(r.Rejected) != 1 || !strings.Contains(r.Rejected[0].Reason, want) {
			t.Errorf("%s is rejected with %v, want %q", line, r.Rejected, want)
		}
	}
}
