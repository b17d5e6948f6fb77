package store

import "sync"

// A groupCommit puts all that arrives during one write into the next. Each commit rewrites
// the index pages that it touches, so few large ones cost far less than many small ones.
type groupCommit struct {
	writing, mu sync.Mutex
	next        *commit
}

type commit struct {
	rows [][]any
	once sync.Once
	err  error
}

func (g *groupCommit) save(rows [][]any, write func([][]any) error) error {
	g.mu.Lock()
	if g.next == nil {
		g.next = &commit{}
	}
	c := g.next
	c.rows = append(c.rows, rows...)
	g.mu.Unlock()
	c.once.Do(func() {
		g.writing.Lock()
		defer g.writing.Unlock()
		g.mu.Lock()
		g.next = nil
		g.mu.Unlock()
		c.err = write(c.rows)
	})
	return c.err
}
