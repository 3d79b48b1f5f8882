package dvb

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// TestABIMatchesKernelHeaders lays out the Go declarations as the compiler does
// for each CPU, and has clang assert the results against that CPU's headers.
func TestABIMatchesKernelHeaders(t *testing.T) {
	clang := reference.Program(t, "clang")
	for _, cpu := range []struct{ goarch, triple, debian string }{
		{"arm", "arm-linux-gnueabihf", "armhf"},
		{"arm64", "aarch64-linux-gnu", "arm64"},
		{"mips", "mips-linux-gnu", "mips"},
		{"mipsle", "mipsel-linux-gnu", "mipsel"},
		{"amd64", "x86_64-linux-gnu", "amd64"},
	} {
		t.Run(cpu.goarch, func(t *testing.T) {
			headers := filepath.Join("/usr", cpu.triple, "include")
			if _, err := os.Stat(filepath.Join(headers, "linux/dvb/frontend.h")); err != nil {
				reference.Missing(t, "linux-libc-dev-%s-cross is not installed", cpu.debian)
			}
			compile := func(goarch string) ([]byte, error) {
				command := exec.Command(clang, "--target="+cpu.triple, "-fsyntax-only", "-nostdlibinc", "-I", headers, "-x", "c", "-")
				command.Stdin = strings.NewReader(assertions(t, goarch))
				return command.CombinedOutput()
			}
			if output, err := compile(cpu.goarch); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
			if cpu.goarch == "mips" {
				if output, _ := compile("arm"); !strings.Contains(string(output), "FE_READ_STATUS") {
					t.Errorf("ARM's numbers passed for MIPS:\n%s", output)
				}
			}
		})
	}
}

// assertions returns C that pairs each comment at the end of a line with the Go value on that line.
func assertions(t *testing.T, goarch string) string {
	t.Helper()
	positions, target := token.NewFileSet(), build.Default
	target.GOOS, target.GOARCH = "linux", goarch
	names, _ := filepath.Glob("abi*.go")
	var files []*ast.File
	for _, name := range names {
		if built, _ := target.MatchFile(".", name); built && !strings.HasSuffix(name, "_test.go") {
			file, err := parser.ParseFile(positions, name, nil, parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
	}
	sizes := types.SizesFor("gc", goarch)
	info := types.Info{Defs: map[*ast.Ident]types.Object{}, Types: map[ast.Expr]types.TypeAndValue{}}
	if _, err := (&types.Config{Sizes: sizes, Importer: importer.Default()}).Check("dvb", positions, files, &info); err != nil {
		t.Fatal(err)
	}

	source := "#include <stddef.h>\n#include <linux/ioctl.h>\n#include <linux/dvb/frontend.h>\n"
	for _, file := range files {
		comments := map[int]string{}
		for _, group := range file.Comments {
			comments[positions.Position(group.Pos()).Line] = strings.TrimPrefix(group.List[0].Text, "// ")
		}
		assert := func(node ast.Node, value any, required bool) {
			at := positions.Position(node.Pos())
			if c, ok := comments[at.Line]; ok {
				source += fmt.Sprintf("_Static_assert((%s) == %vu, %q);\n", c, value, fmt.Sprint(at, " ", c))
			} else if required {
				t.Errorf("%s has no C expression", at)
			}
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.ValueSpec:
				if constant, ok := info.Defs[node.Names[0]].(*types.Const); ok {
					assert(node, constant.Val(), constant.Type().String() != "dvb.medium")
				}
			case *ast.KeyValueExpr:
				assert(node, info.Types[node.Key].Value, true)
			case *ast.TypeSpec:
				if declared, ok := node.Type.(*ast.StructType); ok && node.Name.Name != "system" {
					var fields []*types.Var
					for field := range info.Types[declared].Type.(*types.Struct).Fields() {
						fields = append(fields, field)
					}
					for i, offset := range sizes.Offsetsof(fields) {
						assert(declared.Fields.List[i], offset, fields[i].Name() != "_")
					}
				}
			}
			return true
		})
	}
	return source
}
