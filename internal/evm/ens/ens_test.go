package ens

import (
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
)

func TestNormalise(t *testing.T) {
	for text, want := range map[string]Name{
		"Shop.ETH":                        "shop.eth",
		"_pay.my-shop2.eth":               "_pay.my-shop2.eth",
		"sh\u043ep.eth":                   "", // a Cyrillic o
		"\u212aey.eth":                    "", // the kelvin sign, whose lower case is k
		"xn--shp-ted.eth":                 "",
		"my_shop.eth":                     "",
		"shop..eth":                       "",
		"shop.eth ":                       "",
		"https://node.test/secret":        "",
		strings.Repeat("a", 256) + ".eth": "",
	} {
		if got, err := Normalise(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q is %q, want %q: %v", text, got, want, err)
		}
	}
}

// The values are those of viem's packetToBytes and namehash.
func TestANameIsAskedForAsViemAsks(t *testing.T) {
	args, _ := resolve.Decode(Name("shop.eth").calldata())
	node := common.FromHex("0x3b3b57dea30d70499e4d49e12f3bd0c92ed1032c72257d7763dbaec43ca7bd71f2812267")
	if string(args.At(0).Bytes()) != "\x04shop\x03eth\x00" || string(args.At(1).Bytes()) != string(node) {
		t.Errorf("got %x and %x", args.At(0).Bytes(), args.At(1).Bytes())
	}
}
