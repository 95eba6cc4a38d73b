package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/internal/conformance"
)

// record asks one version, which joins the transcript's, or else all that the transcript lists.
func record(ctx context.Context, path, only string, runs int) error {
	t, err := conformance.Read(path)
	if err != nil {
		return err
	}
	versions := slices.Clone(t.Versions)
	if only != "" {
		versions = []string{only}
	}
	for _, version := range versions {
		recording := conformance.NewRecording(t)
		for range runs {
			c, err := start(ctx, t.Header, version, "")
			if err != nil {
				return err
			}
			err = recording.Run(ctx, c.Server)
			c.stop()
			if err != nil {
				return fmt.Errorf("on %s: %w", version, err)
			}
		}
		if err := t.Write(path); err != nil {
			return err
		}
	}
	return nil
}

// check prints each surprise, and the count of cases. It fails if there was a surprise.
func check(ctx context.Context, paths []string, only, serve string) error {
	var total conformance.Tally
	surprised := false
	for _, path := range paths {
		t, err := conformance.Read(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		for _, version := range t.Versions {
			if only != "" && version != only {
				continue
			}
			report, err := checkVersion(ctx, t, version, serve)
			if err != nil {
				return fmt.Errorf("%s on %s: %w", path, version, err)
			}
			total.Add(report.Tally)
			for _, finding := range report.Findings {
				if !finding.Expected() {
					fmt.Printf("on %s, %s:%s\n", version, path, finding)
					surprised = true
				}
			}
		}
	}
	if surprised || total.Cases == 0 {
		return errors.New(total.String())
	}
	fmt.Println(total)
	return nil
}

func checkVersion(ctx context.Context, t *conformance.Transcript, version, serve string) (conformance.Report, error) {
	if serve == "" {
		// The marks are about the simulator. MongoDB has to agree with itself everywhere.
		for i := range t.Steps {
			t.Steps[i].Fails = nil
		}
	}
	c, err := start(ctx, t.Header, version, serve)
	if err != nil {
		return conformance.Report{}, err
	}
	defer c.stop()
	return conformance.Check(ctx, t, c.Server)
}
