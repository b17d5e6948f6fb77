package engine

// mergeByTime makes one list of several records' entries, and keeps each record's own order.
// An entry with no time stays behind the one before it, and a record with no times behind the records named before it.
func mergeByTime(records [][]*entry) []*entry {
	var merged []*entry
	for _, next := range records {
		merged = mergeTwo(merged, next)
	}
	return merged
}

func mergeTwo(first, second []*entry) []*entry {
	merged := make([]*entry, 0, len(first)+len(second))
	fromSecond := false
	for len(first) > 0 && len(second) > 0 {
		a, b := first[0].Execution.Began, second[0].Execution.Began
		isEarlier := !b.IsZero() && !a.IsZero() && b.Before(a)
		fromSecond = isEarlier || (fromSecond && b.IsZero())
		if fromSecond {
			merged = append(merged, second[0])
			second = second[1:]
		} else {
			merged = append(merged, first[0])
			first = first[1:]
		}
	}
	return append(append(merged, first...), second...)
}
