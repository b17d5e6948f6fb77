package palette

import "github.com/lucasb-eyer/go-colorful"

// A Vision is a kind of colour vision.
type Vision string

// The kinds that every theme is checked under.
const (
	Normal Vision = "normal"
	Protan Vision = "protan"
	Deutan Vision = "deutan"
	Tritan Vision = "tritan"
)

// Visions lists them all.
func Visions() []Vision { return []Vision{Normal, Protan, Deutan, Tritan} }

// Machado, Oliveira and Fernandes (2009), at severity 1, for linear RGB.
var simulations = map[Vision][3][3]float64{
	Protan: {{0.152286, 1.052583, -0.204868}, {0.114503, 0.786281, 0.099216}, {-0.003882, -0.048116, 1.051998}},
	Deutan: {{0.367322, 0.860646, -0.227968}, {0.280085, 0.672501, 0.047413}, {-0.011820, 0.042940, 0.968881}},
	Tritan: {{1.255528, -0.076749, -0.178779}, {-0.078411, 0.930809, 0.147602}, {0.004733, 0.691367, 0.303900}},
}

func (v Vision) see(c RGB) colorful.Color {
	m, deficient := simulations[v]
	if !deficient {
		return c.colour()
	}
	r, g, b := c.colour().LinearRgb()
	row := func(i int) float64 { return min(max(m[i][0]*r+m[i][1]*g+m[i][2]*b, 0), 1) }
	return colorful.LinearRgb(row(0), row(1), row(2))
}

// Simulate is how c looks with this vision.
func (v Vision) Simulate(c RGB) RGB {
	r, g, b := v.see(c).Clamped().RGB255()
	return RGB(r)<<16 | RGB(g)<<8 | RGB(b)
}

// distance is the CIEDE2000 difference of two colours as seen with this vision.
func (v Vision) distance(a, b RGB) float64 { return difference(v.see(a), v.see(b)) }

// difference restores the usual scale, which go-colorful divides by 100.
func difference(a, b colorful.Color) float64 { return 100 * a.DistanceCIEDE2000(b) }

// contrast is WCAG's ratio, from 1 to 21.
func contrast(a, b RGB) float64 {
	luminance := func(c RGB) float64 {
		r, g, b := c.colour().LinearRgb()
		return 0.2126*r + 0.7152*g + 0.0722*b + 0.05
	}
	return max(luminance(a), luminance(b)) / min(luminance(a), luminance(b))
}
