package notebook

import (
	"fmt"
	"go/ast"
	"maps"
	"path"
	"slices"
	"strings"
)

// A Kernel remembers declarations from cell to cell, as GoNB does. The zero value is ready.
// It is stricter than GoNB in one way: it guesses no import but the one that %% needs.
type Kernel struct {
	imports      map[string]string // by the name that the code uses
	declarations map[string]string // by name, so that a later one replaces an earlier
}

// A Program is what GoNB makes of one cell.
type Program struct {
	// Commands are the cell's !* lines. They run first, in a shell, in the folder of the kernel's go.mod.
	Commands []string
	// Source is a whole main.go, or "" if the cell has no Go.
	Source string
}

// Assemble returns the program for a cell, and remembers the cell's declarations for the next.
func (k *Kernel) Assemble(cell string) (Program, error) {
	commands, code, err := splitCell(cell)
	if err != nil || strings.TrimSpace(code) == "" {
		return Program{Commands: commands}, err
	}
	src, err := parse("package main\n" + code)
	if err != nil {
		return Program{}, err
	}
	k.remember(src)

	var declarations strings.Builder
	for _, name := range slices.Sorted(maps.Keys(k.declarations)) {
		declarations.WriteString("\n" + k.declarations[name] + "\n")
	}
	imports, err := k.importsOf(declarations.String())
	return Program{commands, "package main\n\n" + imports + declarations.String()}, err
}

// splitCell takes the shell commands out of a cell, and wraps what follows %% in main.
func splitCell(cell string) (commands []string, code string, err error) {
	var closing string
	for line := range strings.SplitSeq(cell, "\n") {
		switch {
		case line == "%%":
			code, closing = code+"func main() {\nflag.Parse()\n", "}\n"
		case strings.HasPrefix(line, "!*"):
			commands = append(commands, line[len("!*"):])
		case strings.HasPrefix(line, "%") || strings.HasPrefix(line, "!"):
			return nil, "", fmt.Errorf("the special command %q is not supported: only %%%% and !* are", line)
		default:
			code += line + "\n"
		}
	}
	return commands, code + closing, nil
}

func (k *Kernel) remember(src source) {
	if k.imports == nil {
		k.imports, k.declarations = map[string]string{"flag": `"flag"`}, map[string]string{}
	}
	for _, spec := range src.file.Imports {
		name := path.Base(strings.Trim(spec.Path.Value, `"`))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		k.imports[name] = src.between(spec.Pos(), spec.End())
	}
	k.declarations["main"] = "func main() {}" // an earlier cell's is forgotten
	for _, decl := range src.file.Decls {
		if !isImport(decl) {
			k.declarations[nameOf(decl)] = src.declaration(decl)
		}
	}
}

// importsOf returns the remembered imports that some declarations use. Go refuses any others.
func (k *Kernel) importsOf(declarations string) (string, error) {
	src, err := parse("package main\n" + declarations)
	if err != nil {
		return "", err
	}
	var used []string
	for node := range ast.Preorder(src.file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if name, ok := selector.X.(*ast.Ident); ok && k.imports[name.Name] != "" {
				used = append(used, "import "+k.imports[name.Name]+"\n")
			}
		}
	}
	slices.Sort(used)
	return strings.Join(slices.Compact(used), ""), nil
}
