package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/lab/report"
)

// output holds the flags that choose how a result is shown.
type output struct {
	json bool
	html string
}

func (o *output) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&o.json, "json", false, "print JSON instead of text")
	flags.StringVar(&o.html, "report", "", "also write a self-contained HTML page to `FILE`")
}

// check finds a mistyped report path before a long run rather than after it.
func (o *output) check() error {
	if o.html == "" {
		return nil
	}
	if info, err := os.Stat(o.html); err == nil && info.IsDir() {
		return usagef("--report: %s is a folder; name a file", o.html)
	}
	if _, err := os.Stat(filepath.Dir(o.html)); err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return nil
}

func (o *output) write(stdout io.Writer, result interface{ Page() report.Page }) (err error) {
	if o.json {
		err = writeJSON(stdout, result)
	} else {
		err = result.Page().WriteText(stdout)
	}
	if err != nil || o.html == "" {
		return err
	}
	var page bytes.Buffer
	if err := result.Page().WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(o.html, page.Bytes(), 0o666)
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
