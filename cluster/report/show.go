package report

import (
	"encoding/gob"
	"fmt"
	"os"
	"sync"
)

// notebook is the one encoder on GoNB's pipe. GoNB stops reading when the pipe closes, and
// gob describes a type once a stream, so both last as long as the program.
var notebook struct {
	sync.Mutex
	encoder *gob.Encoder
}

// Show displays pictures: as SVG in a notebook that runs on GoNB, Jupyter's Go kernel, and otherwise as text on
// standard output.
func Show(pictures ...Picture) error {
	for _, p := range pictures {
		var err error
		if pipe := os.Getenv("GONB_PIPE"); pipe != "" {
			err = sendHTML(pipe, "<div>"+p.SVG()+"</div>")
		} else {
			_, err = fmt.Println(p)
		}
		if err != nil {
			return fmt.Errorf("showing %q: %w", p.Title, err)
		}
	}
	return nil
}

func sendHTML(pipe, html string) error {
	notebook.Lock()
	defer notebook.Unlock()
	if notebook.encoder == nil {
		file, err := os.OpenFile(pipe, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		notebook.encoder = gob.NewEncoder(file)
	}
	return notebook.encoder.Encode(struct{ Data map[string]any }{map[string]any{"text/html": html}})
}
