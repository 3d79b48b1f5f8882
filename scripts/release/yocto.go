package main

import (
	"crypto/md5" // BitBake's LIC_FILES_CHKSUM takes no other sum.
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const yoctoTemplate = `# Written by "make yocto-modules" from go.mod and LICENSE.

STBAGENT_OWN_LICENSE = "%s"
STBAGENT_LINKED_LICENSES = "%s"

SRC_URI += "\
%s"

LIC_FILES_CHKSUM = "\
    file://src/${GO_IMPORT}/LICENSE;md5=%x \
%s"
`

// writeYoctoModules lists each module with its checksum, so that BitBake
// fetches it beforehand and the compiler needs no network.
func writeYoctoModules(program, file string) error {
	ownText, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	own, err := ownLicence(ownText)
	if err != nil {
		return err
	}
	modules, err := linkedModules(program)
	if err != nil {
		return err
	}
	licences := map[string]bool{}
	var sources, licenceFiles strings.Builder
	for _, m := range modules {
		identifiers, err := m.licences()
		if err != nil {
			return err
		}
		for _, identifier := range identifiers {
			licences[identifier] = true
		}
		if m.path == stdlib {
			continue
		}
		zip, folder, err := download(m)
		if err != nil {
			return err
		}
		fmt.Fprintf(&sources, "    gomod://%s;version=%s;sha256sum=%x \\\n", m.path, m.version, sha256.Sum256(zip))
		for _, f := range m.licenceFiles {
			fmt.Fprintf(&licenceFiles, "    file://pkg/mod/%s/%s;md5=%x \\\n", folder, f.name, md5.Sum(f.text))
		}
	}
	linked := strings.Join(slices.Sorted(maps.Keys(licences)), " ")
	return os.WriteFile(file, fmt.Appendf(nil, yoctoTemplate, own, linked, &sources, md5.Sum(ownText), &licenceFiles), 0o644)
}

// download returns a module's zip file, and the name of its folder in a module cache.
func download(m module) (zip []byte, folder string, err error) {
	output, err := exec.Command("go", "mod", "download", "-json", m.path+"@"+m.version).Output()
	if err != nil {
		return nil, "", fmt.Errorf("go mod download: %w: %s", err, output)
	}
	var cached struct{ Zip string }
	if err := json.Unmarshal(output, &cached); err != nil {
		return nil, "", err
	}
	// The cache spells capital letters in its own way, and the zip file's path shows how.
	_, escaped, _ := strings.Cut(cached.Zip, "/cache/download/")
	folder = strings.Replace(strings.TrimSuffix(escaped, ".zip"), "/@v/", "@", 1)
	zip, err = os.ReadFile(cached.Zip)
	return zip, folder, err
}
