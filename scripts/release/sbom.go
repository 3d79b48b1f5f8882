package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"
)

// writeSBOM writes a CycloneDX bill of materials. It has no date or serial
// number, so that the same program gives the same bytes.
func writeSBOM(program, version string) error {
	application, err := describeProgram(program, version)
	if err != nil {
		return err
	}
	modules, err := linkedModules(program)
	if err != nil {
		return err
	}
	var libraries []cdx.Component
	var references []string
	for _, m := range modules {
		library, err := describeModule(m)
		if err != nil {
			return err
		}
		libraries = append(libraries, library)
		references = append(references, library.BOMRef)
	}

	bom := cdx.NewBOM()
	bom.Metadata = &cdx.Metadata{Component: application}
	bom.Components = &libraries
	bom.Dependencies = &[]cdx.Dependency{{Ref: application.BOMRef, Dependencies: &references}}
	var text bytes.Buffer
	if err := cdx.NewBOMEncoder(&text, cdx.BOMFileFormatJSON).SetPretty(true).EncodeVersion(bom, cdx.SpecVersion1_6); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(filepath.Dir(program), "sbom.cdx.json"), text.Bytes(), 0o644)
}

func describeProgram(program, version string) (*cdx.Component, error) {
	content, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	info, err := buildinfo.Read(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	licenceText, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	licence, err := ownLicence(licenceText)
	if err != nil {
		return nil, err
	}
	var settings []cdx.Property
	for _, setting := range info.Settings {
		settings = append(settings, cdx.Property{Name: "go:build:" + setting.Key, Value: setting.Value})
	}
	purl := packageURL(info.Main.Path, version) + "#" + strings.TrimPrefix(info.Path, info.Main.Path+"/")
	return &cdx.Component{
		Type: cdx.ComponentTypeApplication, Name: path.Base(info.Path), Version: version, BOMRef: purl, PackageURL: purl,
		Hashes:     &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: fmt.Sprintf("%x", sha256.Sum256(content))}},
		Licenses:   &cdx.Licenses{{Expression: licence}},
		Properties: &settings,
	}, nil
}

func describeModule(m module) (cdx.Component, error) {
	identifiers, err := m.licences()
	if err != nil {
		return cdx.Component{}, err
	}
	var licences cdx.Licenses
	for _, identifier := range identifiers {
		licences = append(licences, cdx.LicenseChoice{License: &cdx.License{ID: identifier}})
	}
	purl := packageURL(m.path, m.version)
	return cdx.Component{
		Type: cdx.ComponentTypeLibrary, Name: m.path, Version: m.version, BOMRef: purl, PackageURL: purl, Licenses: &licences,
	}, nil
}

func packageURL(modulePath, version string) string {
	return "pkg:golang/" + modulePath + "@" + url.QueryEscape(version)
}
