package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestSummary(t *testing.T) {
	source := func(tests string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte("package p\nimport \"testing\"\n" + tests)}
	}
	t.Chdir(t.TempDir())
	t.Setenv("GOFLAGS", "")
	err := os.CopyFS(".", fstest.MapFS{
		"go.mod": {Data: []byte("module m\ngo 1.26\n")},
		"good/p_test.go": source(`
			func TestA(t *testing.T) { t.Log("noise") }
			func TestB(t *testing.T) { t.Log("noise"); t.Skip("install x") }
			func TestC(t *testing.T) { t.Run("part", func(t *testing.T) { t.Skip("install x") }) }`),
		"failing/p_test.go": source(`
			func TestA(t *testing.T) { t.Log("noise") }
			func TestB(t *testing.T) { t.Error("wrong answer") }`),
		"crashing/p_test.go": source(`func TestA(t *testing.T) { go panic("crashed"); select {} }`),
		"broken/p_test.go":   source(`func TestA(t *testing.T) { absent() }`),
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		pattern string
		passes  bool
		want    []string
	}{
		{"./good", true, []string{"ok  \tm/good", "   2  install x\n      such as TestB\n"}},
		{"./good", true, []string{"m/good\t(cached)", "   2  install x\n"}},
		{"./failing", false, []string{"--- FAIL: TestB", "wrong answer", "FAIL\tm/failing", "No test was skipped"}},
		{"./crashing", false, []string{"panic: crashed", "FAIL\tm/crashing"}},
		{"./broken", false, []string{"undefined: absent", "[build failed]"}},
	} {
		var out strings.Builder
		if err := run([]string{c.pattern}, &out); (err == nil) != c.passes || strings.Contains(out.String(), "noise") {
			t.Errorf("%s: %v\n%s", c.pattern, err, &out)
		}
		for _, want := range c.want {
			if !strings.Contains(out.String(), want) {
				t.Errorf("%s: no %q in\n%s", c.pattern, want, &out)
			}
		}
	}
}
