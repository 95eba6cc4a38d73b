package page

import (
	"fmt"
	"regexp"
	"strings"
)

// The modules use only these two forms, each at the start of a line.
var (
	importLine = regexp.MustCompile(`(?m)^import (\{[^}]*\}) from "\./([\w-]+\.js)";$`)
	exportLine = regexp.MustCompile(`(?m)^export ((?:async )?function|class|const) (\w+)`)
)

// link joins a module and all that it imports into one script, since a saved page cannot load files.
// Each module becomes a function that returns its exports, so its other names stay its own.
func link(entry string) string {
	var script strings.Builder
	script.WriteString("const modules = {};\n")
	linked := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if linked[name] {
			return
		}
		linked[name] = true
		code := source(name)
		for _, imported := range importLine.FindAllStringSubmatch(code, -1) {
			add(imported[2])
		}
		var exports []string
		for _, exported := range exportLine.FindAllStringSubmatch(code, -1) {
			exports = append(exports, exported[2])
		}
		code = importLine.ReplaceAllString(code, `const $1 = modules["$2"];`)
		code = exportLine.ReplaceAllString(code, "$1 $2")
		fmt.Fprintf(&script, "modules[%q] = (() => {\n%sreturn {%s};\n})();\n", name, code, strings.Join(exports, ", "))
	}
	add(entry)
	return script.String()
}
