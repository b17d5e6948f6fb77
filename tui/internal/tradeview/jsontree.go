package tradeview

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
)

// jsonTree lays values out as their JSON has them, a field a line.
func jsonTree(values map[string]any, width int) []paint.Line {
	const indent = 4
	var decoded any
	text, err := safetext.Marshal(values)
	if err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	if err != nil {
		return paint.Muted.Wrap(err.Error(), width)
	}
	return paint.Hang(paint.Gap(indent), valueLines(decoded, width-indent))
}

func valueLines(value any, width int) []paint.Line {
	var lines []paint.Line
	switch v := value.(type) {
	case map[string]any:
		return objectLines(v, width)
	case []any:
		for _, element := range v {
			lines = append(lines, valueLines(element, width)...)
		}
	case float64:
		lines = paint.Text.Wrap(strconv.FormatFloat(v, 'f', -1, 64), width)
	case nil:
	default:
		lines = paint.Text.Wrap(fmt.Sprint(v), width)
	}
	if len(lines) == 0 {
		return []paint.Line{paint.Muted.S("none")}
	}
	return lines
}

// objectLines puts each value beside its name, or under a name that is long.
func objectLines(object map[string]any, width int) []paint.Line {
	const nameWidth = 16
	var lines []paint.Line
	for _, name := range slices.Sorted(maps.Keys(object)) {
		label := paint.Muted.S(name + "  ")
		if label.Width() > width/2 {
			lines = append(lines, label)
			label = paint.Gap(2)
		} else {
			label = label.Fit(max(label.Width(), min(nameWidth, width/5)))
		}
		lines = append(lines, paint.Hang(label, valueLines(object[name], width-label.Width()))...)
	}
	return lines
}
