//go:build linux || darwin

package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMergeOverwritesNoShard(t *testing.T) {
	shard := filepath.Join(t.TempDir(), "shard-0.json")
	if err := os.WriteFile(shard, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	err := runMerge(t.Context(), []string{shard, "--report", shard}, io.Discard, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "would overwrite") {
		t.Errorf("got %v", err)
	}
}
