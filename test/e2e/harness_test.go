package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/lab/acstest"
)

const (
	boxSerial = "SN0012345678"
	// waitLimit bounds every wait. It is long because the machine may be busy.
	waitLimit = 30 * time.Second
)

var builds struct {
	sync.Mutex
	folder string
}

func TestMain(m *testing.M) {
	var err error
	if builds.folder, err = os.MkdirTemp("", "stbagent-e2e"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(builds.folder)
	m.Run()
}

// program builds a command for this machine, once.
func program(t testing.TB, name string) string {
	t.Helper()
	target := "linux-" + runtime.GOARCH
	if name == "stbagent" {
		return distributed(t, target)
	}
	path := filepath.Join(builds.folder, target, name)
	return buildOnce(t, path, "go", "build", "-o", path, "../../cmd/"+name)
}

// distributed builds the agent as `make dist` does. linux-386 is not
// distributed, but stands in for a 32-bit box at full speed.
func distributed(t testing.TB, target string) string {
	t.Helper()
	path := filepath.Join(builds.folder, target, "stbagent")
	return buildOnce(t, path, reference.Program(t, "make"), "-C", "../..", "DIST="+builds.folder,
		"OMIT="+strings.Join(omittedFeatures(), " "), "go_env.linux-386=GOARCH=386", path)
}

// omittedFeatures lists the features that this test's own build tags leave out,
// so that the tests and the agent that they run have the same ones.
func omittedFeatures() (names []string) {
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		if setting.Key != "-tags" {
			continue
		}
		for tag := range strings.SplitSeq(setting.Value, ",") {
			if name, omitted := strings.CutPrefix(tag, "omit_"); omitted {
				names = append(names, name)
			}
		}
	}
	return names
}

func buildOnce(t testing.TB, path, command string, args ...string) string {
	t.Helper()
	builds.Lock()
	defer builds.Unlock()
	if _, err := os.Stat(path); err != nil {
		for name := range strings.FieldsSeq("Makefile go.mod agent cmd configs cwmpclient internal jitter lab platform scripts") {
			reference.DependOn(t, "../../"+name)
		}
		if output, err := exec.Command(command, args...).CombinedOutput(); err != nil {
			t.Fatalf("building %s: %v\n%s", path, err, output)
		}
	}
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for something that has no signal of its own.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o700))
}

// startACS serves a scripted ACS on loopback.
func startACS(t testing.TB) (*acstest.ACS, string) {
	acs := new(acstest.ACS)
	server := httptest.NewServer(acs)
	t.Cleanup(server.Close)
	return acs, server.URL + "/cwmp"
}

func expectEvents(t testing.TB, session acstest.Session, want ...string) {
	t.Helper()
	if !slices.Equal(session.Events(), want) || session.Err != nil {
		t.Fatalf("session with %q ended with %v; want %q", session.Events(), session.Err, want)
	}
}

// setValues takes names and values in turn.
func setValues(pairs ...string) *soap.SetParameterValues {
	request := new(soap.SetParameterValues)
	for pair := range slices.Chunk(pairs, 2) {
		request.ParameterList = append(request.ParameterList, soap.ParameterValue{Name: pair[0], Value: pair[1]})
	}
	return request
}

// output is a process's log.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// box is the built agent on the Linux platform, over a root folder of fixtures.
type box struct {
	t testing.TB
	// dir holds agent.yaml, root/, state/ and the file "version".
	dir string
	// command starts the program. Put an emulator or `ip netns exec` in front.
	command []string
	log     output
	process *exec.Cmd
}

// newBox sets up a box with no boot delay and no periodic Inform. sections are
// top-level YAML sections, each of which adds to the file or replaces one.
func newBox(t testing.TB, acsURL string, sections ...string) *box {
	b := &box{t: t, dir: t.TempDir(), command: []string{program(t, "stbagent")}}
	writeFile(t, b.path("root/proc/device-tree/serial-number"), boxSerial+"\x00")
	writeFile(t, b.path("version"), "1.0\n")
	b.newBootID()
	b.configure(acsURL, sections...)
	t.Cleanup(func() {
		if t.Failed() && b.process != nil {
			// Go then prints every goroutine's stack, which shows where an agent has hung.
			_ = b.process.Process.Signal(syscall.SIGQUIT) // It may have ended by itself.
			time.Sleep(time.Second)
		}
		b.kill()
		if t.Failed() {
			t.Logf("the agent's log:\n%s", &b.log)
		}
	})
	return b
}

// configure writes the file. $DIR in a section stands for the box's folder.
func (b *box) configure(acsURL string, sections ...string) {
	for _, section := range []string{
		fmt.Sprintf("acs: {url: %q}", acsURL),
		"device: {manufacturer: Acme, oui: 00AB12, product_class: Box, software_version_file: $DIR/version}",
		"jitter: {boot_max: 0}",
		"periodic: {enable: false}",
		"connection_request: {listen: '127.0.0.1:0'}",
		"platform: {root: $DIR/root}",
		"state_dir: $DIR/state",
	} {
		key, _, _ := strings.Cut(section, ":")
		if !slices.ContainsFunc(sections, func(given string) bool { return strings.HasPrefix(given, key+":") }) {
			sections = append(sections, section)
		}
	}
	writeFile(b.t, b.path("agent.yaml"), strings.ReplaceAll(strings.Join(sections, "\n"), "$DIR", b.dir)+"\n")
}

func (b *box) path(name string) string { return filepath.Join(b.dir, name) }

func (b *box) newBootID() {
	writeFile(b.t, b.path("root/proc/sys/kernel/random/boot_id"), rand.Text()+"\n")
}

func (b *box) exec(args ...string) *exec.Cmd {
	return exec.Command(b.command[0], slices.Concat(b.command[1:], args, []string{"--config", b.path("agent.yaml")})...)
}

// cli runs a command such as "status" to its end, and returns all that it printed.
func (b *box) cli(args ...string) (string, error) {
	text, err := b.exec(args...).CombinedOutput()
	return string(text), err
}

// mustCLI is cli for a command that has to succeed.
func (b *box) mustCLI(args ...string) string {
	b.t.Helper()
	text, err := b.cli(args...)
	if err != nil {
		b.t.Fatalf("stbagent %s: %v\n%s", strings.Join(args, " "), err, text)
	}
	return text
}

func (b *box) start() {
	b.t.Helper()
	b.process = b.exec("run")
	b.process.Stdout, b.process.Stderr, b.process.WaitDelay = &b.log, &b.log, time.Second
	must(b.t, b.process.Start())
}

// stop sends SIGTERM and requires a clean exit.
func (b *box) stop() {
	b.t.Helper()
	process := b.process
	b.process = nil
	must(b.t, process.Process.Signal(syscall.SIGTERM))
	must(b.t, process.Wait())
}

func (b *box) kill() {
	if b.process != nil {
		_ = b.process.Process.Kill() // It may have ended by itself.
		_ = b.process.Wait()
		b.process = nil
	}
}

// reboot is a power cut and the next boot.
func (b *box) reboot() {
	b.kill()
	b.newBootID()
	b.start()
}

// awaitLog waits until the log holds text at least count times.
func (b *box) awaitLog(text string, count int) {
	b.t.Helper()
	eventually(b.t, fmt.Sprintf("%q in the log", text), func() bool { return strings.Count(b.log.String(), text) >= count })
}

// procTotal adds up the number after label in the agent's /proc files that match a pattern.
func (b *box) procTotal(pattern, label string) (sum int64) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/%s", b.process.Process.Pid, pattern))
	for _, name := range files {
		content, err := os.ReadFile(name)
		must(b.t, err)
		_, rest, _ := strings.Cut(string(content), label)
		n, err := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
		must(b.t, err)
		sum += n
	}
	return sum
}
