package e2e

import (
	"encoding/json"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

// expectSameFields allows got to have more fields than want.
func expectSameFields(t *testing.T, path string, got, want any) {
	t.Helper()
	wanted, isObject := want.(map[string]any)
	if !isObject && !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %v, and was %v", path, got, want)
	}
	fields, _ := got.(map[string]any)
	for name, value := range wanted {
		expectSameFields(t, path+" ."+name, fields[name], value)
	}
}

func TestThePlannerGivesTheReleasedAnswers(t *testing.T) {
	t.Parallel()
	released, current := releasedProgram(t, "stblab"), program(t, "stblab")
	for _, flags := range []string{
		"--devices 100000 --capacity 500",
		"--devices 200000 --capacity 150 --retry-after 60",
		"--devices 1 --capacity 9",
		"--devices 3000 --capacity 1",
		"--devices 1200 --capacity 100 --interval 10",
		"--devices 50000 --capacity 20000 --interval 0 --boot-max 0",
		"--devices 20_000 --capacity 0150 --retry-after 2 --seed 3 --boot-min 5 --boot-max 30 --interval 5m",
	} {
		answer := func(stblab string) (decoded any) {
			output, err := exec.CommandContext(t.Context(), stblab, strings.Fields("plan --json "+flags)...).Output()
			must(t, err)
			must(t, json.Unmarshal(output, &decoded))
			return decoded
		}
		expectSameFields(t, flags, answer(current), answer(released))
	}
}
