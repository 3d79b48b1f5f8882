package declared_test

import (
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/objects/declared"
)

func TestAnAliasFollowsAColumnOfACommandThatRunsOnce(t *testing.T) {
	r := newRig(t, declared.Config{
		Parameters: parameters{{Name: x + "Disk.{i}.Serial"}},
		Objects:    objects{{Name: x + "Disk.", Command: prints("1.Serial=A/1\n2.Serial=B"), Alias: "Serial"}},
	})
	if got, err := r.get("Disk.*.Alias"); err != nil || !strings.Contains(got, "Disk.1.Alias=cpe-A-1") {
		t.Errorf("got %s, %v", got, err)
	}
	r.expectRuns("print<")
}

func TestAliasKeysAreChecked(t *testing.T) {
	list := parameters{{Name: x + "Disk.{i}.Serial", Published: true}, {Name: x + "Disk.{i}.Key", Published: true, Secret: true}, {Name: x + "Slot.1.Name", Value: new("a")}}
	for _, c := range []struct{ object, alias, want string }{
		{"Disk.", "Seria", "expected none, number, or a column"},
		{"Disk.", "Key", "no secret"},
		{"Slot.", "Name", "only where a command or a publication"},
		{"", "number", "needs a table"},
	} {
		err := declared.Config{Parameters: list, Objects: objects{{Name: x + c.object, Alias: c.alias}}}.Validate()
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
