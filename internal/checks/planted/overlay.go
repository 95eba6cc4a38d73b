package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// switchVariable is the environment variable that names the fault to switch on.
const switchVariable = "PLANTED_FAULT"

// switches is the file that each package with a fault gains.
const switches = `package %s

import "os"

var plantedFault = os.Getenv(%q)

func either[T any](on bool, wrong, right T) T {
	if on {
		return wrong
	}
	return right
}
`

// plant returns the new text of each file, by its path, with all the faults in it.
func plant(root string, faults []fault) (map[string]string, error) {
	sources := map[string]string{}
	for _, f := range faults {
		path := filepath.Join(root, f.file)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			sources[path] = string(source)
		}
		if n := strings.Count(sources[path], f.old); n != 1 {
			return nil, fmt.Errorf("%s holds %q %d times, not once; bring faults.go up to date", f.file, f.old, n)
		}
		on := fmt.Sprintf("(plantedFault == %q)", f.name)
		edit := strings.NewReplacer("ON", on, "OLD", f.old).Replace(f.new)
		sources[path] = strings.Replace(sources[path], f.old, edit, 1)
		folder := filepath.Dir(path)
		sources[filepath.Join(folder, "planted.go")] = fmt.Sprintf(switches, filepath.Base(folder), switchVariable)
	}
	return sources, nil
}

// writeOverlay puts the sources in a folder, and returns the file that go's -overlay flag takes.
func writeOverlay(folder string, sources map[string]string) (string, error) {
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, source := range sources {
		standIn := filepath.Join(folder, fmt.Sprint(len(overlay.Replace), ".go"))
		if err := os.WriteFile(standIn, []byte(source), 0o600); err != nil {
			return "", err
		}
		overlay.Replace[path] = standIn
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}
