package main

import (
	"slices"
	"strings"
	"testing"
)

func inThisBuild(name string) bool { return slices.Contains(strings.Fields(featureNames()), name) }

func needSimulator(t *testing.T) {
	t.Helper()
	if !inThisBuild("simulator") {
		t.Skip("OMIT leaves out the simulator") //nolint:forbidigo // The build was asked to lack it.
	}
}
