package palette

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/lucasb-eyer/go-colorful"

	"github.com/reckon/reckon/internal/testkit"
)

// The floors are written out here, so that lowering one in the code cannot pass.
func TestThemesMeetTheirFloors(t *testing.T) {
	for _, theme := range []Theme{Dark(), Light()} {
		backgrounds := map[string][]RGB{"dark": {0x000000, 0x1e1e1e}, "light": {0xffffff}}[theme.Name()]
		for _, depth := range []Depth{True, Indexed} {
			pairs := theme.Pairs(depth)
			if len(pairs) != 6*4 {
				t.Fatalf("%d pairs were measured", len(pairs))
			}
			for _, p := range pairs {
				if p.Distance < 15 || (p.B != Text && p.Distance < 19) {
					t.Errorf("%s, %s: %+v", theme.Name(), depth, p)
				}
			}
			for _, role := range []Role{Teal, Indigo, Amber, Text, Muted} {
				for _, background := range backgrounds {
					if ratio := contrast(theme.RGB(role, depth), background); ratio < 4.5 {
						t.Errorf("%s, %s: %s on %s has %.2f:1", theme.Name(), depth, role, background, ratio)
					}
				}
			}
			if ratio := contrast(theme.RGB(Ink, depth), theme.RGB(Amber, depth)); ratio < 4.5 {
				t.Errorf("%s, %s: ink on amber has %.2f:1", theme.Name(), depth, ratio)
			}
		}
		testkit.Must(t, theme.Check())
	}
}

func TestSimulationsGiveKnownDistances(t *testing.T) {
	teal, indigo, amber := indexed(44), indexed(105), indexed(214)
	for v, want := range map[Vision]float64{Normal: 38.93, Protan: 25.06, Deutan: 19.44, Tritan: 21.04} {
		got := min(v.distance(teal, indigo), v.distance(teal, amber), v.distance(indigo, amber))
		if math.Abs(got-want) > 0.02 {
			t.Errorf("%s: %.2f, want %.2f", v, got, want)
		}
	}
	if got := contrast(0x000000, 0xffffff); math.Abs(got-21) > 1e-9 {
		t.Errorf("black on white has %f:1", got)
	}
	if indexed(36) != 0x00af87 || indexed(255) != 0xeeeeee || RGB(0x00b088).SGR(Indexed, false) != "38;5;36" {
		t.Error("the 256 colours are misnumbered")
	}
}

func TestDifferenceMatchesSharma(t *testing.T) {
	table, err := os.ReadFile(testkit.Shared(t, "data/colour/ciede2000_sharma.tsv"))
	testkit.Must(t, err)
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	for _, row := range rows {
		var pair int
		var v [7]float64
		_, err := fmt.Sscan(row, &pair, &v[0], &v[1], &v[2], &v[3], &v[4], &v[5], &v[6])
		testkit.Must(t, err)
		tolerance := 0.0001
		if pair == 10 {
			tolerance = 0.05 // it lies on the hue boundary, and rounding through RGB picks the side
		}
		got := difference(colorful.Lab(v[0]/100, v[1]/100, v[2]/100), colorful.Lab(v[3]/100, v[4]/100, v[5]/100))
		if math.Abs(got-v[6]) > tolerance {
			t.Errorf("pair %d: %.4f, want %.4f", pair, got, v[6])
		}
	}
	if len(rows) != 34 {
		t.Errorf("%d pairs", len(rows))
	}
}

func TestCheckNamesTheWorstPair(t *testing.T) {
	must := func(theme Theme, err error) Theme {
		testkit.Must(t, err)
		return theme
	}
	for want, theme := range map[string]Theme{
		// It passes with normal vision.
		"teal #00d7d7 and text #eeeeee are only 9.6 apart with protan vision": must(
			must(Dark().WithIndex(Teal, 44)).WithIndex(Indigo, 105)),
		"amber #ffb000 on #ffffff has a contrast of only 1.8": must(Light().WithHex(Amber, "#ffb000")),
	} {
		if err := theme.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Dark().WithHex(Teal, "teal"); err == nil {
		t.Error("a name passed for a colour")
	}
	if _, err := Dark().WithIndex(Teal, 6); err == nil {
		t.Error("a terminal's own colour passed")
	}
}
