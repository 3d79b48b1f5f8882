package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"aead.dev/minisign"
)

const (
	channelsFile = "X 00AB12 Channels"
	configFile   = "3 Vendor Configuration File"
	firmwareFile = "1 Firmware Upgrade Image"

	uploadObject   = server + "X_00AB12_Upload."
	progressObject = "Device.DeviceInfo.X_00AB12_Progress."
	favourites     = "Device.X_00AB12_Favourite."
)

// transferOperator is an ACS, as far as the jobs in this file need one. Its box is registered.
type transferOperator interface {
	// set takes names and values in turn, and returns the text of the fault, if any.
	set(pairs ...string) string
	addRow(table string)
	deleteRow(row string)
	reboot()
	// download orders a file, and result waits for the code and text of its report.
	download(fileType string, content []byte)
	result() string
	// informed waits for the Inform that ends an upload, and returns State and FaultString from it.
	informed() string
}

// transferJob is one of an operator's jobs, on the built agent.
type transferJob struct {
	*testing.T
	acs transferOperator
	box *box
	key minisign.PrivateKey
}

// runTransferJobs runs each job on a box that register has started with the given sections.
func runTransferJobs(t *testing.T, register func(t *testing.T, sections ...string) (transferOperator, *box)) {
	for name, job := range map[string]func(transferJob){
		"push a file": pushAFile, "back up and restore": backUpAndRestore, "spare the viewer": spareTheViewer, "upload the log": uploadTheLog,
	} {
		t.Run(name, func(t *testing.T) {
			public, private, err := minisign.GenerateKey(nil)
			must(t, err)
			acs, b := register(t,
				fmt.Sprintf("firmware: {public_key: %q}", public),
				"hooks: {reboot: [touch, $DIR/rebooted], install_firmware: [sh, -c, 'cp $0 $DIR/installed']}",
				// The signed file is the script that the hook runs.
				"downloads: [{file_type: "+channelsFile+", command: [sh, -c, 'cd $DIR; . $0']}, {file_type: 2 Web Content, command: [sh], verify: none, timeout: 1s}]",
				"vendor: {objects: [{name: '"+favourites+"{i}.', max_rows: 4}], parameters: [{name: '"+favourites+"{i}.Name', writable: true}, "+
					"{name: Device.X_00AB12_PIN, writable: true, secret: true}, "+
					"{name: Device.X_00AB12_Skin, writable: true, value: plain, apply: [sh, -c, 'grep -v broken >$DIR/skin']}]}")
			job(transferJob{t, acs, b, private})
		})
	}
}

func (j transferJob) sign(content, comment string) string {
	reader := minisign.NewReader(strings.NewReader(content))
	_, _ = io.Copy(io.Discard, reader)
	return content + string(reader.SignWithComments(j.key, comment, ""))
}

func (j transferJob) signAs(fileType, content string) string {
	return j.sign(content, "file_type="+fileType+", for_product_class=Box")
}

func (j transferJob) expect(what, got, want string) {
	j.Helper()
	if !strings.Contains(got, want) || want == "" && got != "" {
		j.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

func (j transferJob) push(fileType, content, want string) {
	j.Helper()
	j.acs.download(fileType, []byte(content))
	j.expect("the report", j.acs.result(), want)
}

func (j transferJob) file(name string) string {
	content, _ := os.ReadFile(j.box.path(name))
	return string(content)
}

func (j transferJob) exists(name string) bool {
	_, err := os.Stat(j.box.path(name))
	return err == nil
}

func pushAFile(j transferJob) {
	b := j.box
	list := j.signAs(channelsFile, "echo BBC >>channels\n")
	j.push(channelsFile, list, "")
	j.push(channelsFile, "echo unsigned >>channels\n", "9019 no signature")
	j.push(channelsFile, strings.Replace(list, "BBC", "ITV", 1), "9019 the file does not match")
	j.push(channelsFile, j.sign("echo firmware >>channels\n", "product_class=Box"), "9019")
	j.push(firmwareFile, list, `9019 the signature is refused: it is for the file type "X 00AB12 Channels"`)
	j.push(channelsFile, j.signAs(channelsFile, "echo 'no tuner' >&2; exit 3\n"), "9010 the hook failed: exit status 3: no tuner")
	j.push("2 Web Content", "sleep 30\n", "9010 the hook failed: it did not end within 1s, and was killed")

	// The hook ends only once the agent has been killed and has started again.
	must(j, syscall.Mkfifo(b.path("gate"), 0o600))
	j.acs.download(channelsFile, []byte(j.signAs(channelsFile, "exec <gate; echo ARD >>channels; cat\n")))
	var gate *os.File
	eventually(j, "the hook", func() bool {
		gate, _ = os.OpenFile(b.path("gate"), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return gate != nil
	})
	b.kill()
	b.start()
	eventually(j, "the agent", func() bool { status, _ := b.cli("status"); return strings.Contains(status, "applying") })
	must(j, gate.Close())
	j.expect("the report", j.acs.result(), "")
	if j.file("channels") != "BBC\nARD\n" || j.exists("rebooted") || j.exists("installed") {
		j.Errorf("the channels are %q, or the box was flashed or rebooted", j.file("channels"))
	}
}

// receiver takes uploads at /in, with the login "box", and refuses others.
func (j transferJob) receiver() (url string, received <-chan string) {
	bodies := make(chan string, 4)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch user, password, _ := r.BasicAuth(); {
		case user != "box" || password != "hunter2":
			w.Header().Set("WWW-Authenticate", `Basic realm="uploads"`)
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path != "/in":
			w.WriteHeader(http.StatusInsufficientStorage)
		default:
			bodies <- string(body)
		}
	}))
	j.Cleanup(receiver.Close)
	return receiver.URL, bodies
}

func (j transferJob) upload(url, password string, more ...string) (outcome string) {
	j.Helper()
	pairs := []string{uploadObject + "URL", url, uploadObject + "Username", "box", uploadObject + "Password", password, uploadObject + "State", "Requested"}
	j.expect("the fault", j.acs.set(append(pairs, more...)...), "")
	return j.acs.informed()
}

func uploadTheLog(j transferJob) {
	url, received := j.receiver()
	j.expect("without a URL", j.acs.set(uploadObject+"State", "Requested"), "9007")
	j.expect("a wrong password", j.upload(url+"/in", "wrong"), "Error authentication")
	j.expect("a full server", j.upload(url+"/full", "hunter2"), "Error the server answered HTTP 507")
	j.expect("the outcome", j.upload(url+"/in?token=t0ken", "hunter2"), "Complete")
	j.expect("the log", <-received, "stbagent starting")
	j.expect("an unknown file", j.acs.set(uploadObject+"FileType", "4 Vendor Log File 9", uploadObject+"State", "Requested"), "names no row")

	j.box.reboot()
	eventually(j, "the outcome after a reboot", func() bool {
		outcome, _ := j.box.cli("get", uploadObject+"State")
		return strings.Contains(outcome, "=Complete")
	})
	if log := j.box.log.String(); strings.Contains(log, "hunter2") || strings.Contains(log, "t0ken") || strings.Contains(log, "TRANSFER COMPLETE") {
		j.Error("the log has a secret, or the ACS got a report that it had not asked for")
	}
}

func backUpAndRestore(j transferJob) {
	const code, skin, interval = "Device.DeviceInfo.ProvisioningCode", "Device.X_00AB12_Skin", server + "PeriodicInformInterval"
	const odd, notRestored = `<a&"b> 机顶盒`, "Device.DeviceInfo.X_00AB12_NotRestored"
	settings := func() string { return j.box.mustCLI("get", code, skin, interval, favourites) }
	j.acs.addRow(favourites)
	j.expect("the fault", j.acs.set(code, odd, skin, "dark", favourites+"1.Name", "News", "Device.X_00AB12_PIN", "pin-one", interval, "700"), "")
	saved := settings()

	j.expect("the row", j.box.mustCLI("get", "Device.DeviceInfo.VendorConfigFile.*.UseForBackupRestore"), "2.UseForBackupRestore=true")
	url, received := j.receiver()
	j.expect("the upload", j.upload(url+"/in", "hunter2", uploadObject+"FileType", configFile+" 2"), "Complete")
	backup := <-received
	if strings.Contains(backup, "pin-one") || strings.Contains(backup, "hunter2") || strings.Contains(backup, url) {
		j.Fatalf("the backup has a secret: %s", backup)
	}

	j.acs.deleteRow(favourites + "1.")
	j.acs.addRow(favourites)
	j.expect("the fault", j.acs.set(code, "later", skin, "light", "Device.X_00AB12_PIN", "pin-two", interval, "800"), "")
	later := settings()
	edited := func(old, replacement string) string { return strings.Replace(backup, old, replacement, 1) }
	for want, content := range map[string]string{
		"9018 the backup is cut off":                           backup[:len(backup)-3],
		"9018 the backup is of 00AB12-Stick":                   edited(`"Box"`, `"Stick"`),
		"9018 the file is not a backup of this agent: invalid": "<config/>",
		"9018 the file is not a backup of this agent: its":     `{"values": {}}`,
		`9018 the backup is damaged: json: unknown field`:      edited(`"values"`, `"valeus"`),
		"9018 the backup has more text after its end":          backup + backup,
		"the limit for its type is 2097152":                    backup + strings.Repeat(" ", 2<<20),
		"9010 nothing was restored: Device.X_00AB12_Skim: no":  edited("_Skin", "_Skim"),
		"9010 nothing was restored: " + skin:                   j.signAs(configFile, edited("dark", "broken")),
		"9019 the file does not match its signature":           strings.Replace(j.signAs(configFile, backup), "dark", "pink", 1),
	} {
		j.push(configFile, content, want)
		j.expect("the settings after "+want, settings(), later)
	}

	saved = strings.Replace(saved, "=700", "=800", 1)
	j.push(configFile, "\uFEFF"+strings.ReplaceAll(backup, "\n", "\r\n"), "")
	j.expect("the settings from an unsigned file", settings(), strings.Replace(saved, "=dark", "=light", 1))
	j.expect("what was left out", j.box.mustCLI("get", notRestored), "="+skin+"\n")
	j.push(configFile, j.signAs(configFile, backup), "")
	j.expect("the settings from a signed file", settings(), saved)
	j.expect("what was left out", j.box.mustCLI("get", notRestored), "=\n")
	j.expect("the hook's input", j.file("skin"), "dark")
	j.expect("the state", j.file("state/state.json"), "pin-two")
}

func spareTheViewer(j transferJob) {
	b := j.box
	var told output
	player := b.exec("watch")
	player.Stdout = &told
	must(j, player.Start())
	defer func() { _, _ = player.Process.Kill(), player.Wait() }()
	hears := func(text string) {
		j.Helper()
		eventually(j, text+" from watch", func() bool { return strings.Contains(told.String(), progressObject+text+"\n") })
	}
	for i := 0; told.String() == ""; i++ { // Nothing else shows that the watch has begun.
		j.expect("the fault", j.acs.set("Device.DeviceInfo.ProvisioningCode", fmt.Sprint(i)), "")
	}

	b.mustCLI("busy", "600")
	image := strings.Repeat("image", 200_000)
	j.acs.download(firmwareFile, []byte(j.sign(image, "product_class=Box")))
	for _, text := range []string{"State=Downloading", "Percent=100", "ViewerWait=14400", "State=WaitingToInstall", "Reboot=Planned"} {
		hears(text)
	}
	j.expect("the status", b.mustCLI("status"), "waits for the viewer")
	if j.exists("installed") || j.exists("rebooted") {
		j.Fatal("a busy box was flashed or rebooted")
	}
	b.mustCLI("idle")
	hears("State=Installing")
	hears("Reboot=Imminent")
	eventually(j, "the reboot hook", func() bool { return os.Remove(b.path("rebooted")) == nil })
	writeFile(j, b.path("version"), "2.0\n")
	b.reboot()
	j.expect("the report", j.acs.result(), "")
	if j.file("installed") != image {
		j.Error("the installer got another image")
	}

	b.mustCLI("busy", "600")
	j.acs.reboot()
	eventually(j, "the ordered reboot of a busy box", func() bool { return j.exists("rebooted") })
	j.expect("the progress", b.mustCLI("get", progressObject), "Reboot=Imminent")
}
