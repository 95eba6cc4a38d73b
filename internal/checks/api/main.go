// Api prints the public API, one declaration a line and in order, so that a diff shows what a change does to it.
//
//	go run -C internal/checks ./api
package main

import (
	"fmt"
	"go/types"
	"log"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/shardarium/shardarium/"

func main() {
	var patterns []string
	for _, top := range []string{"hash", "shardkey", "chunk", "balancer", "router", "cluster"} {
		patterns = append(patterns, module+top+"/...")
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, patterns...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		log.Fatalf("cannot load the packages: %v", err)
	}
	var lines []string
	for _, p := range loaded {
		if strings.Contains(p.PkgPath, "/internal/") {
			continue
		}
		for _, declaration := range declarations(p.Types) {
			lines = append(lines, strings.TrimPrefix(p.PkgPath, module)+": "+declaration)
		}
	}
	slices.Sort(lines)
	fmt.Println(strings.Join(lines, "\n"))
}

func declarations(p *types.Package) (lines []string) {
	short := func(other *types.Package) string {
		if other == p {
			return ""
		}
		return other.Name()
	}
	for _, name := range p.Scope().Names() {
		object := p.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		named, isType := object.Type().(*types.Named)
		if _, declaresType := object.(*types.TypeName); !isType || !declaresType {
			lines = append(lines, types.ObjectString(object, short))
			continue
		}
		if structure, ok := named.Underlying().(*types.Struct); ok {
			lines = append(lines, "type "+name+" struct")
			for field := range structure.Fields() {
				if field.Exported() {
					lines = append(lines, fmt.Sprintf("type %s struct, %s %s", name, field.Name(), types.TypeString(field.Type(), short)))
				}
			}
		} else {
			lines = append(lines, types.ObjectString(object, short))
		}
		for method := range named.Methods() {
			if method.Exported() {
				lines = append(lines, types.ObjectString(method, short))
			}
		}
	}
	return lines
}
