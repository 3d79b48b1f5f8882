package acs

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAnUnsignedDownloadGetsANote(t *testing.T) {
	const signature = "untrusted comment: a\nRUQ=\ntrusted comment: product_class=Box\nAAA=\n"
	folder := t.TempDir()
	for name, content := range map[string]string{
		"unsigned": "image", "appended": "image" + signature, "beside": "image", "beside.minisig": signature,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, wantsNote := range map[string]bool{"unsigned": true, "appended": false, "beside": false} {
		var note string
		_, err := new(fileServer).offer(filepath.Join(folder, name), new(uint32), func(text string) { note = text })
		if err != nil || (note != "") != wantsNote {
			t.Errorf("%s: the note is %q, and the error %v", name, note, err)
		}
	}
}
