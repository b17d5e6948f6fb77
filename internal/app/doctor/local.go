package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/app/disk"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/palette"
)

func examineStore(ctx context.Context, conf *config.Config) []Check {
	c := checks{subject: "state"}
	c.ok("config", "%s", cmp.Or(conf.Path, "no file; the defaults apply"))
	s, err := store.Open(conf.Home)
	if err != nil {
		c.add(problem, "store", err.Error(), storeRemedy(err))
		return c.list
	}
	defer s.Close()
	verdicts, err := s.Verify(ctx)
	if err != nil {
		c.add(problem, "store", s.Path()+" is damaged: "+err.Error(), storeRemedy(err))
		return c.list
	}
	c.ok("store", "%s, with %s", s.Path(), show.Count(verdicts, "verdict"))
	if info, err := os.Stat(s.Path()); err == nil && info.Mode().Perm()&0o077 != 0 {
		c.add(warning, "permissions", "others can read the store", "chmod 600 "+s.Path())
	}
	return c.list
}

// storeRemedy says what replacing the store would lose, since it is more than a cache.
func storeRemedy(err error) string {
	const data = "the store is the only copy of acknowledgements and of the watcher's jobs and unsent alerts"
	switch {
	case errors.Is(err, disk.ErrFull):
		return "free some space, and keep the file: " + data
	case errors.Is(err, fs.ErrPermission):
		return "make the state folder writable; if you set another RECKON_HOME, copy all of this one there: " + data +
			", and agents/ has what agents have paid"
	}
	return "stop any reckon that runs, move reckon.db and its -wal and -shm files away, and keep them: " + data +
		". Verdicts are gathered again. Leave agents/ in place, and give each agent its usual --record and --dir, " +
		"from which it restores its payments"
}

// Terminal is what is known of standard output.
type Terminal struct {
	Attached      bool
	Width, Height int
	Depth         palette.Depth
	Getenv        func(string) string
}

func (t Terminal) examine() []Check {
	c := checks{subject: "terminal"}
	if !t.Attached {
		c.ok("output", "not a terminal, so reckon prints the plain report; over SSH, the console needs ssh -t")
		return c.list
	}
	size := fmt.Sprintf("%dx%d", t.Width, t.Height)
	if t.Width < 80 || t.Height < 24 {
		c.add(warning, "size", size+", so the console leaves parts out", "enlarge the window to 80x24")
	} else {
		c.ok("size", "%s", size)
	}
	if t.Depth == palette.Basic {
		c.add(warning, "colours", "16, which cannot be promised to look distinct",
			"pass --color 256 if the terminal has them")
	} else {
		c.ok("colours", "%s (TERM=%s)", t.Depth, t.Getenv("TERM"))
	}
	locale := cmp.Or(t.Getenv("LC_ALL"), t.Getenv("LC_CTYPE"), t.Getenv("LANG"), "unset")
	if strings.Contains(strings.ReplaceAll(strings.ToLower(locale), "-", ""), "utf8") {
		c.ok("locale", "%s", locale)
	} else {
		c.add(warning, "locale", locale+", so tmux and screen may not draw the bars", "export LANG=C.UTF-8")
	}
	return c.list
}
