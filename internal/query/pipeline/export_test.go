package pipeline

// KeepsPlaces reports whether the pipeline returns a removed field to its place, which its stages alone would not.
func (p *Pipeline) KeepsPlaces() bool { return len(p.refills()) > 0 }
