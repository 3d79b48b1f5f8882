package e2e

import (
	"bufio"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

const (
	releaseModule = "github.com/stbagent/stbagent"
	releaseTag    = "v1.2.3"
)

// inFolder runs a shell command to its end, and returns its standard output.
func inFolder(t *testing.T, folder, line string, args ...string) string {
	t.Helper()
	var complaints output
	command := exec.Command("/bin/sh", append([]string{"-ec", line, "sh"}, args...)...)
	command.Dir = folder
	command.Stderr = &complaints
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", line, err, printed, &complaints)
	}
	return strings.TrimSpace(string(printed))
}

// publishSources commits the sources as they are to a new repository, and tags them.
// From then on the test's commands can fetch from files alone.
func publishSources(t *testing.T) (repository string) {
	t.Helper()
	reference.Program(t, "git")
	program(t, "stblab") // This also tells the test cache of the sources.
	reference.DependOn(t, "../../LICENSE")
	inFolder(t, "../..", "go mod download")
	t.Setenv("GOPROXY", "file://"+inFolder(t, ".", "go env GOMODCACHE")+"/cache/download")
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("MAKEFLAGS", "") // It holds the variables of the make that runs this test.
	repository = t.TempDir()
	inFolder(t, "../..", `git init -q --bare "$1"
		export GIT_DIR="$1" GIT_WORK_TREE="$PWD"
		git add -A
		git -c user.name=test -c user.email=test@example.com commit -q -m Release
		git tag "$2"`, repository, releaseTag)
	return repository
}

// expectRegistration runs an agent until the bench ACS lists its box.
func expectRegistration(t *testing.T, agent, stblab string) {
	t.Helper()
	for _, path := range []string{agent, stblab} {
		if said := inFolder(t, t.TempDir(), `"$1" version`, path); !strings.HasPrefix(said, filepath.Base(path)+" "+releaseTag+" ") {
			t.Errorf("expected version %s: %s", releaseTag, said)
		}
	}
	program(t, "stbagent") // newBox would build it within the time limit.
	ctx, cancel := context.WithTimeout(t.Context(), 2*waitLimit)
	defer cancel()
	socket := filepath.Join(t.TempDir(), "acs.sock")
	acs := exec.CommandContext(ctx, stblab, "acs", "--listen", "127.0.0.1:0", "--quiet", "--control", socket)
	printed, err := acs.StdoutPipe()
	must(t, err)
	must(t, acs.Start())
	t.Cleanup(func() { _ = acs.Wait() }) // It is killed when ctx ends.
	url, err := bufio.NewReader(printed).ReadString('\n')
	must(t, err)

	b := newBox(t, strings.TrimSpace(url))
	b.command = []string{agent}
	b.start()
	eventually(t, "the box in the ACS's list", func() bool {
		return strings.Contains(inFolder(t, b.dir, `"$1" acs list --control "$2"`, stblab, socket), boxSerial)
	})
	b.stop()
}

func TestGoInstallFromGit(t *testing.T) {
	repository, bin := publishSources(t), t.TempDir()
	inFolder(t, bin, `git config --file gitconfig "url.file://$1.insteadOf" "https://$2"
		export GIT_CONFIG_GLOBAL="$PWD/gitconfig" GOPRIVATE="$2" GOBIN="$PWD" GOMODCACHE="$PWD/modules" CGO_ENABLED=0
		go install -modcacherw -trimpath "$2/cmd/...@latest"`, repository, releaseModule)
	expectRegistration(t, filepath.Join(bin, "stbagent"), filepath.Join(bin, "stblab"))
}

func TestDistFromSourceTarball(t *testing.T) {
	repository, folder, target := publishSources(t), t.TempDir(), "linux-"+runtime.GOARCH
	reference.Program(t, "make")
	inFolder(t, folder, `git -C "$1" archive --prefix=sources/ "$2" | tar -x
		mkdir without-git root
		ln -s /bin/false without-git/git
		PATH="$PWD/without-git:$PATH" make -C sources dist TARGETS="$3" LAB_TARGETS="$3"
		for each in sources/dist/*/; do (cd "$each" && sha256sum -c SHA256SUMS); done
		tar -C root -xzf "sources/dist/$3/stbagent-$2-$3.tar.gz"
		tar -xzf "sources/dist/stblab-$3/stblab-$2-$3.tar.gz"`, repository, releaseTag, target)
	t.Run("Yocto", func(t *testing.T) {
		const list = "scripts/yocto/recipes-connectivity/stbagent/stbagent-modules.inc"
		changes := inFolder(t, folder+"/sources", `cp "$1" ../before; make yocto-modules >&2; diff ../before "$1" || true`, list)
		if changes != "" {
			t.Errorf("%s is out of date; run `make yocto-modules`:\n%s", list, changes)
		}
	})

	agent, lab := folder+"/root/usr/bin/stbagent", folder+"/stblab-"+releaseTag+"-"+target
	expectRegistration(t, agent, lab+"/stblab")
	expectNotices(t, agent, folder+"/root/usr/share/licenses/stbagent/NOTICES")
	expectNotices(t, lab+"/stblab", lab+"/NOTICES")
	expectSBOM(t, agent, folder+"/sources/dist/"+target+"/sbom.cdx.json")
	expectSBOM(t, lab+"/stblab", folder+"/sources/dist/stblab-"+target+"/sbom.cdx.json")
}

// linkedInto returns each MODULE@VERSION that the linker recorded in a program, sorted.
func linkedInto(t *testing.T, program string) []string {
	t.Helper()
	info, err := buildinfo.ReadFile(program)
	must(t, err)
	goVersion, _, _ := strings.Cut(strings.TrimPrefix(info.GoVersion, "go"), " ")
	modules := []string{"stdlib@v" + goVersion}
	for _, module := range info.Deps {
		modules = append(modules, module.Path+"@"+module.Version)
	}
	slices.Sort(modules)
	return modules
}

func expectNotices(t *testing.T, program, file string) {
	t.Helper()
	notices, err := os.ReadFile(file)
	must(t, err)
	named := map[string]bool{}
	for _, heading := range regexp.MustCompile(`(?m)^======== (\S+), `).FindAllSubmatch(notices, -1) {
		named[string(heading[1])] = true
	}
	if got, want := slices.Sorted(maps.Keys(named)), linkedInto(t, program); !slices.Equal(got, want) {
		t.Errorf("%s names\n%q, and the program holds\n%q", file, got, want)
	}
	for _, path := range []string{"../../LICENSE", moduleFolder(t, "github.com/spf13/pflag") + "/LICENSE"} {
		text, err := os.ReadFile(path)
		must(t, err)
		if !strings.Contains(string(notices), string(text)) {
			t.Errorf("%s lacks the text of %s", file, path)
		}
	}
}

func moduleFolder(t *testing.T, module string) string {
	return inFolder(t, ".", `go list -m -f '{{.Dir}}' "$1"`, module)
}

func expectSBOM(t *testing.T, program, file string) {
	t.Helper()
	text, err := os.ReadFile(file)
	must(t, err)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(string(text)))
	must(t, err)
	must(t, cycloneDXSchema(t).Validate(document))

	var bom cdx.BOM
	must(t, cdx.NewBOMDecoder(strings.NewReader(string(text)), cdx.BOMFileFormatJSON).Decode(&bom))
	var listed []string
	for _, component := range *bom.Components {
		listed = append(listed, component.Name+"@"+component.Version)
	}
	slices.Sort(listed)
	if want := linkedInto(t, program); !slices.Equal(listed, want) {
		t.Errorf("%s lists\n%q, and the program holds\n%q", file, listed, want)
	}
	content, err := os.ReadFile(program)
	must(t, err)
	subject := bom.Metadata.Component
	if subject.Version != releaseTag || (*subject.Hashes)[0].Value != fmt.Sprintf("%x", sha256.Sum256(content)) {
		t.Errorf("%s describes another program: %s, %v", file, subject.Version, subject.Hashes)
	}
}

// cycloneDXSchema is the official schema, which CycloneDX's own Go module carries.
func cycloneDXSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	const site = "http://cyclonedx.org/schema/"
	folder := moduleFolder(t, "github.com/CycloneDX/cyclonedx-go") + "/schema/"
	compiler := jsonschema.NewCompiler()
	for name, file := range map[string]string{
		"bom-1.6.schema.json": "bom-1.6.schema.json", "spdx.schema.json": "spdx.schema.json", "jsf-0.82.schema.json": "jsf-0.82.schemax.json",
	} {
		document, err := jsonschema.FileLoader{}.Load("file://" + folder + file)
		must(t, err)
		must(t, compiler.AddResource(site+name, document))
	}
	schema, err := compiler.Compile(site + "bom-1.6.schema.json")
	must(t, err)
	return schema
}
