package conformance

import (
	"os"
	"slices"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// File is one of the Broadband Forum's files in the reference folder.
type File string

// The data models that the agent implements.
const (
	Device1    File = "tr-106-1-2-0-full.xml"
	Device2    File = "tr-181-2-17-0-cwmp-full.xml"
	STBService File = "tr-135-1-4-1-cwmp-full.xml"

	Device2USP    File = "tr-181-2-16-0-usp-full.xml"
	STBServiceUSP File = "tr-135-1-4-1-usp-full.xml"
)

// Load reads a standard for a test, which is skipped without the reference folder.
func Load(t testing.TB, name File) *Standard {
	t.Helper()
	find := reference.BBFFile
	if name == Device2USP || name == STBServiceUSP {
		find = reference.USPModelFile
	}
	file, err := os.Open(find(t, string(name)))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	standard, err := Read(file)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return standard
}

// ExpectMatch fails the test for every mismatch that Check finds, unless its problem is a known one.
func (s *Standard) ExpectMatch(t testing.TB, model *datamodel.Model, known ...string) {
	t.Helper()
	mismatches, err := s.Check(t.Context(), model)
	if err != nil {
		t.Fatal(err)
	}
	for _, mismatch := range mismatches {
		if !slices.Contains(known, mismatch.Problem) {
			t.Error(mismatch)
		}
	}
}

// ExpectComplete fails the test unless every parameter of the profiles is present.
func (s *Standard) ExpectComplete(t testing.TB, model *datamodel.Model, profiles ...string) {
	t.Helper()
	s.expect(t, model, profiles, false)
}

// ExpectClaimable is ExpectComplete, and also requires the profiles' writes to work.
func (s *Standard) ExpectClaimable(t testing.TB, model *datamodel.Model, profiles ...string) {
	t.Helper()
	s.expect(t, model, profiles, true)
}

func (s *Standard) expect(t testing.TB, model *datamodel.Model, profiles []string, writes bool) {
	t.Helper()
	for _, name := range profiles {
		coverage, err := s.Profile(t.Context(), model, name)
		if err != nil {
			t.Fatal(err)
		}
		if !coverage.Complete() {
			t.Errorf("%s lacks %v", name, coverage.Missing)
		}
		if writes && len(coverage.Unwritable) > 0 {
			t.Errorf("%s cannot be claimed: %v", name, coverage.Unwritable)
		}
	}
}
