package main

import "context"

type simulateCommand struct {
	clusterFlags
	inputFlags
}

func (s *simulateCommand) Run(ctx context.Context, _ *console) error { return ctx.Err() }
