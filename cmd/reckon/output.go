package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/palette"
)

const eraseLine = "\r\x1b[K"

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

func depthOf(c *config.Config) palette.Depth {
	if depth, err := palette.ParseDepth(c.Color); err == nil {
		return depth
	}
	return paint.DetectDepth(os.Getenv)
}

func startsLight(c *config.Config) bool {
	return c.Theme == "light" || (c.Theme == "auto" && paint.LooksLight(os.Getenv))
}

// painterFor writes no escapes to a pipe unless colour was asked for.
func painterFor(c *config.Config, out *os.File) paint.Painter {
	p := paint.Painter{Theme: c.Dark, Depth: depthOf(c), ASCII: c.ASCII}
	if startsLight(c) {
		p.Theme = c.Light
	}
	p.Attributes = p.Depth != palette.None && (isTerminal(out) || c.Color != "auto")
	if !p.Attributes {
		p.Depth = palette.None
	}
	return p
}

// widthOf is 100 for what is not a terminal, or does not say.
func widthOf(f *os.File) int {
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return 100
}

// write gives a result as JSON, or as lines that are drawn for a width.
func write(c *config.Config, asJSON bool, value any, draw func(width int) []paint.Line) error {
	if asJSON {
		return report.WriteValue(os.Stdout, value)
	}
	_, err := fmt.Print(painterFor(c, os.Stdout).Lines(draw(min(widthOf(os.Stdout), 120))))
	return err
}

// writeAndExit is write for a result that has an exit code.
func writeAndExit(c *config.Config, asJSON bool, value any, draw func(width int) []paint.Line, code int) error {
	if err := write(c, asJSON, value, draw); err != nil {
		return err
	}
	return exitCode(code)
}

// warnOfPublicEndpoint names the one that will be asked about a chain, if the operator gave none.
func warnOfPublicEndpoint(c *config.Config, chainID uint64) {
	if public := chains.Known(chainID).PublicRPC; len(c.Endpoints) == 0 && public != "" {
		warn("using the public endpoint " + strings.TrimPrefix(public, "https://") + "; pass --rpc for your own")
	}
}
