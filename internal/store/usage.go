package store

// countUse notes that a query reads the plan's indexes.
func (p *plan) countUse() {
	for _, branch := range p.branches {
		branch.index.uses++
	}
	if p.index != nil && p.branches == nil {
		p.index.uses++
	}
}

// IndexUses returns how many queries have read the index of that name.
func (c *Collection) IndexUses(name string) int64 {
	if ix := c.indexNamed(name); ix != nil {
		return ix.uses
	}
	return 0
}
