package engine

// Detail is a row with all its evidence.
func (e *Engine) Detail(row *Row) *Row { return row }
