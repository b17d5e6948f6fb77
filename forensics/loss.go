package forensics

// loss adds up the shortfalls without counting any twice. It is nil where the block's part could not be measured.
func (q *inquiry) loss() *Gap {
	r, measured := q.report, q.report.ReplayVerified && q.alone.known()
	// The block's part is the largest of its measures, since a sandwich costs no less for others having helped.
	var inBlock Gap
	if r.Gap != nil && r.Cause != NotATrade {
		inBlock = larger(inBlock, *r.Gap)
	}
	for _, cause := range []Cause{Sandwich, EarlierTrade} {
		if g, holds := q.shortfalls[cause]; holds {
			inBlock, measured = larger(inBlock, g), true
		}
	}
	if !measured && (q.realized.succeeded || !r.ReplayVerified) {
		return nil
	}
	// A quote that is out of reach may be so because of the tax.
	before := larger(q.shortfalls[StaleQuote], q.shortfalls[TokenTax])
	total := Gap{USD: new(0.0)}
	for _, part := range []Gap{inBlock, before} {
		switch total.Share += part.Share; {
		case part.Share == 0:
		case part.USD == nil || total.USD == nil:
			total.USD = nil
		default:
			total.USD = new(cents(*total.USD + max(0, *part.USD)))
		}
	}
	return new(larger(total, q.shortfalls[Unknown]))
}

func larger(a, b Gap) Gap {
	if b.Share > a.Share {
		return b
	}
	return a
}
