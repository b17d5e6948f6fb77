package gate

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
)

const (
	friend = "0x742d35cc6634c0532925a3b844bc454e4438f44e"
	token  = "0x036cbd53842c5426634e7929541ec2318f3dcf7e"
	other  = "0x00000000000000000000000000000000000000aa"
	good   = `{"chainId":84532,"kind":"native.transfer","to":"` + friend + `","value":"1000"}`
	tokens = `{"chainId":84532,"kind":"erc20.transfer","token":"` + token + `","to":"` + friend + `","amount":"7"}`
)

var policy = Policy{
	Chains:     []uint64{84532},
	Recipients: []common.Address{common.HexToAddress(friend)},
	Limits: map[common.Address]Limit{
		Native: {big.NewInt(1000), big.NewInt(5000)}, common.HexToAddress(token): {big.NewInt(7), big.NewInt(7)},
	},
}

func swap(text, old, new string) string { return strings.Replace(text, old, new, 1) }

// refusals has each proposal with part of the reason.
var refusals = map[string]string{
	swap(good, "84532", "1"):                     "chain 1 is not among",
	swap(good, friend, other):                    other + " is not among the policy's recipients",
	swap(good, `"1000"`, `"1001"`):               "over the ceiling of 1000 for an action",
	swap(tokens, `"7"`, `"8"`):                   "over the ceiling of 7",
	swap(tokens, token, other):                   "no limits for the token",
	swap(tokens, token, Native.Hex()):            `"token" is the zero address`,
	swap(good, friend, Native.Hex()):             `"to" is the zero address`,
	swap(good, "0x742d35cc", "0x742D35cc"):       "wrong checksum",
	swap(good, "0x742d", "742d"):                 "must be an address",
	swap(good, "0x742d", "0X742d"):               "must be an address",
	swap(good, friend, "0xff"+friend[2:]):        "must be an address",
	swap(good, friend, friend+`\n`):              "must be an address",
	swap(good, friend, "friend.eth"):             "must be an address",
	swap(good, `"1000"`, `"0"`):                  "above 0",
	good + " {}":                                 "one JSON object",
	"[" + good + "]":                             "one JSON object",
	swap(good, "}", ",}"):                        "one JSON object",
	swap(good, "native.", "native\xff"):          "one JSON object",
	"null":                                       "one JSON object",
	"":                                           "one JSON object",
	"{}":                                         `"kind" must be`,
	good + strings.Repeat(" ", MaxProposal):      "at most 4096 bytes",
	swap(good, "{", `{"value":"1",`):             "given twice",
	swap(good, "{", `{"v\u0061lue":"1",`):        "given twice",
	swap(good, "{", `{"Value":"1",`):             `"Value" is no field`,
	swap(good, "{", `{"data":"0x",`):             `"data" is no field`,
	swap(good, "{", `{"data":null,`):             `"data" is no field`,
	swap(good, "{", `{"token":"`+token+`",`):     `"token" is no field`,
	swap(tokens, "{", `{"value":"1",`):           `"value" is no field`,
	swap(good, `"value"`, `"amount"`):            `"amount" is no field`,
	swap(good, `"chainId":84532,`, ""):           `"chainId" must be`,
	swap(good, "native.transfer", "call"):        `"kind" must be`,
	swap(good, "native.", "Native."):             `"kind" must be`,
	swap(tokens, "transfer", "approve"):          `"kind" must be`,
	swap(good, `"to":"`+friend+`"`, `"to":null`): "must be an address",
}

func init() {
	for _, amount := range []string{`1000`, `"-1"`, `"+1"`, `"1e3"`, `"0x10"`, `"1.0"`, `"01"`,
		`" 1"`, `"1\n"`, `"1_0"`, `"1,000"`, `"١"`, `""`, `null`, `true`, `["1"]`,
		fmt.Sprintf(`"%v"`, new(big.Int).Lsh(big.NewInt(1), 256))} {
		refusals[swap(good, `"1000"`, amount)] = "must be base units"
	}
	for _, id := range []string{`"84532"`, "84532.0", "8.4532e4", "-84532", "null", "18446744073709636148"} {
		refusals[swap(good, "84532", id)] = `"chainId" must be`
	}
}

func TestRefusals(t *testing.T) {
	for proposal, want := range refusals {
		permit, err := policy.Vet([]byte(proposal), nil)
		if permit != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: %v, want %q", proposal, err, want)
		}
	}
	for _, proposal := range []string{good, tokens} {
		if _, err := (Policy{}).Vet([]byte(proposal), nil); err == nil {
			t.Errorf("an empty policy allows %s", proposal)
		}
	}
	if _, err := (Policy{Chains: policy.Chains, Recipients: policy.Recipients}).Vet([]byte(good), nil); err == nil {
		t.Error("an asset with no limits is allowed")
	}
}

func TestWhatIsPermitted(t *testing.T) {
	for _, proposal := range []string{
		good, " " + good + "\r\n", swap(good, friend, common.HexToAddress(friend).Hex()),
	} {
		permit, err := policy.Vet([]byte(proposal), nil)
		if err != nil {
			t.Fatal(err)
		}
		permit.Transfer().Amount.SetInt64(9999)
		got := permit.Transfer()
		if got.Amount.Int64() != 1000 || got.To != common.HexToAddress(friend) || got.Asset != Native ||
			got.ChainID != 84532 {
			t.Errorf("%q permits %+v", proposal, got)
		}
	}
}

func TestTheDaysCeilingIsForEachAsset(t *testing.T) {
	for used, want := range map[int64]bool{4000: true, 4001: false, 9000: false} {
		spent := Spent{Native: big.NewInt(used)}
		if _, err := policy.Vet([]byte(good), spent); (err == nil) != want {
			t.Errorf("with %d spent: %v", used, err)
		}
		if _, err := policy.Vet([]byte(tokens), spent); err != nil {
			t.Errorf("the token, with %d wei spent: %v", used, err)
		}
	}
}

// FuzzVet reads whatever is permitted with another JSON reader, which must find just that transfer, within the policy.
func FuzzVet(f *testing.F) {
	f.Add(good)
	f.Add(tokens)
	for proposal := range refusals {
		f.Add(proposal)
	}
	f.Fuzz(func(t *testing.T, proposal string) {
		permit, err := policy.Vet([]byte(proposal), nil)
		if err != nil {
			return
		}
		var read struct {
			ChainID             uint64
			Kind, Value, Amount string
			To, Token           common.Address
		}
		in := json.NewDecoder(strings.NewReader(proposal))
		in.DisallowUnknownFields()
		got := permit.Transfer()
		if err := in.Decode(&read); err != nil || read.ChainID != 84532 || got.ChainID != 84532 ||
			read.To != policy.Recipients[0] || got.To != read.To || got.Asset != read.Token ||
			got.Amount.String() != read.Value+read.Amount || got.Amount.Sign() <= 0 ||
			got.Amount.Cmp(policy.Limits[got.Asset].PerAction) > 0 {
			t.Errorf("%q permits %+v (%v)", proposal, got, err)
		}
	})
}
