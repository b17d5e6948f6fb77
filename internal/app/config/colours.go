package config

import (
	"fmt"

	"github.com/reckon/reckon/palette"
)

// colours override a theme: "#rrggbb" for truecolor, and an index for 256 colours.
type colours struct {
	Teal   string `toml:"teal"`
	Indigo string `toml:"indigo"`
	Amber  string `toml:"amber"`
	Text   string `toml:"text"`

	Teal256   *int `toml:"teal_256"`
	Indigo256 *int `toml:"indigo_256"`
	Amber256  *int `toml:"amber_256"`
	Text256   *int `toml:"text_256"`
}

// over returns the theme with these colours, if it still passes the check that the built-in ones do.
func (c colours) over(theme palette.Theme) (_ palette.Theme, err error) {
	if c == (colours{}) {
		return theme, nil
	}
	overrides := []struct {
		role  palette.Role
		hex   string
		index *int
	}{
		{palette.Teal, c.Teal, c.Teal256},
		{palette.Indigo, c.Indigo, c.Indigo256},
		{palette.Amber, c.Amber, c.Amber256},
		{palette.Text, c.Text, c.Text256},
	}
	for _, o := range overrides {
		if o.hex != "" && err == nil {
			theme, err = theme.WithHex(o.role, o.hex)
		}
		if o.index != nil && err == nil {
			theme, err = theme.WithIndex(o.role, *o.index)
		}
	}
	if err == nil {
		err = theme.Check()
	}
	if err != nil {
		return theme, fmt.Errorf("palette.%s: %w", theme.Name(), err)
	}
	return theme, nil
}
