package request_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

const (
	info  = "Device.Info."
	users = "Device.User."
)

func TestSetListsTheParametersThatFailAndStoresTheRest(t *testing.T) {
	r := newRig(t)
	r.want(r.set(false, entry(info, "Level=+07", "Password=new", "Vendor=x", "Nothing=x", "Private=x", "Slow.=x", "[a].B=x")),
		"ok Device.Info. Level=7 Password= Vendor:7013 Nothing:7010 Private:7006 Slow.:7010 [a].B:7010")
	r.want(fmt.Sprint(r.updates), "[0 [Device.Info.Level Device.Info.Password]]")
	r.want(r.set(false, entry(info, "Level=x")), "ok Device.Info. Level:7011")
	r.want(r.set(false, entry(info, "Level=10")), "ok Device.Info. Level:7012")
	r.want(r.get(0, info+"Level"), "0 Device.Info. Level=7")
}

func TestARequiredParameterFailsItsEntryOrTheMessage(t *testing.T) {
	r := newRig(t).withUsers()
	entries := []wire.ObjectSettings{entry(info, "Level=2"), entry(users+"1.", "Name=eve", "!Age=100")}
	r.want(r.set(false, entries...), "error 7021 Device.User.1.Age:7012")
	r.want(fmt.Sprint(r.updates), "[]")
	r.want(r.set(true, entries...), "ok Device.Info. Level=2 | 7021 Device.User.1. Age:7012")
	r.want(r.get(0, info+"Level", users+"1.Name"), "0 Device.Info. Level=2 | 0 Device.User.1. Name=ann")
}

func TestSetJudgesItsPaths(t *testing.T) {
	r := newRig(t)
	r.want(r.set(true, entry(users+"9.", "Age=1"), entry(users+"*.", "Age=1"), entry("Device.Nothing."), entry(info+"Level"), entry("Device.[")), "7016 | ok | 7026 | 7026 | 7008")
	r.want(r.set(false, entry(info, "Level=2"), entry(users+"9.", "Age=1")), "error 7016 Device.User.9.:7016")
}

func TestAnEntryWithASearchSucceedsOrFailsWhole(t *testing.T) {
	r := newRig(t).withUsers()
	r.set(false, entry(users+"2.", "Once=a"))
	r.want(r.set(true, entry(users+"*.", "Age=1", "!Once=b")), "7021 Device.User.2. Once:7013")
	r.want(r.get(0, users+"1.Age", users+"1.Once"), "0 Device.User.1. Age=30 | 0 Device.User.1. Once=")
}

func TestOrderInAMessageDoesNotMatter(t *testing.T) {
	r := newRig(t).withUsers()
	r.want(r.set(false, entry(users+`[Name=="ann"].`, "!Name=bob"), entry(users+`[Name=="bob"].`, "!Name=ann")), "ok Device.User.1. Name=bob | ok Device.User.2. Name=ann")
	r.want(r.set(false, entry(users+"1.", "!Name=ann")), "error 7021 Device.User.1.Name:7025")
	r.want(r.set(false, entry(users+"*.", "Age=1"), entry(users+"1.", "Age=2")), "ok Device.User.1. Age:7014 Device.User.2. Age=1 | ok Device.User.1. Age:7014")
	r.want(r.set(false, entry(users+"1.", "Age=2"), entry(users+"1.", "Age=2")), "ok Device.User.1. Age=2 | ok Device.User.1. Age=2")
}

func TestAnAliasIsFixedForUSPAlone(t *testing.T) {
	r := newRig(t).withUsers()
	r.want(r.set(false, entry(users+"1.", "Alias=first"), entry(users+"2.", "Alias=cpe-2")), "ok Device.User.1. Alias:7013 | ok Device.User.2. Alias=cpe-2")
	rename := datamodel.Request{Change: datamodel.Change{Path: users + "1.Alias", Value: "first"}}
	if _, err := r.model.For(datamodel.CWMP).Set(t.Context(), []datamodel.Request{rename}); err != nil {
		t.Error(err)
	}
}

func TestAHookThatFailsIsUndone(t *testing.T) {
	r := newRig(t)
	r.want(r.set(false, entry(info, "!Hooked=fail", "Level=2")), "error 7021 Device.Info.Hooked:7009")
	r.want(r.get(0, info+"Level"), "0 Device.Info. Level=1")
	r.want(fmt.Sprint(r.applied), "[[{Device.Info.Hooked fail}] [{Device.Info.Hooked old}]]")
	r.want(r.set(false, entry(info, "Hooked=fail", "Level=2")), "ok Device.Info. Level=2 Hooked:7009")
	r.want(r.get(0, info+"Hooked"), "0 Device.Info. Hooked=old")
}

func TestReferencesTakeKeysAndGoWithTheirRows(t *testing.T) {
	r := newRig(t).withUsers()
	r.want(r.set(false, entry(info, `Uses=Device.Port.[Name=="a,b"], Device.User.[Name=="ann"].Pet.1.,Device.User.2`)), "ok Device.Info. Uses=Device.Port.2,Device.User.1.Pet.1,Device.User.2")
	for _, bad := range []string{"Device.User.9", `Device.User.[Name=="eve"]`, "Device.User.*", "nonsense", `Device.User.[Name=="`, "Device.Info.Private"} {
		r.want(r.set(false, entry(info, "Uses="+bad)), "ok Device.Info. Uses:7012")
	}
	r.updates = nil
	r.delete(false, users+"1.")
	r.want(r.get(0, info+"Uses"), "0 Device.Info. Uses=Device.Port.2,Device.User.2")
	r.want(fmt.Sprint(r.updates), "[2 [Device.User.1.] 0 [Device.Info.Uses]]")
	r.want(r.set(false, entry(info, "Uses=")), "ok Device.Info. Uses=")
}

func TestAddReturnsTheKeysThatItMadeUp(t *testing.T) {
	store := state.InMemory()
	r := newRigOn(t, store)
	r.want(r.add(false, entry(users, "Age=3", "Owner=x"), entry(users, "Alias=b", "Name=bob", "Age=x")),
		"ok Device.User.1. Alias=cpe-1 Name=user1 Owner:7013 | ok Device.User.2. Alias=b Name=bob Age:7011")
	r.want(fmt.Sprint(r.updates), "[0 [Device.User.1.Age Device.User.2.Alias Device.User.2.Name] 1 [Device.User.1. Device.User.2.]]")
	r.want(r.add(false, entry(users+"*.Pet.")), "ok Device.User.1.Pet.1. Alias=cpe-1 | ok Device.User.2.Pet.1. Alias=cpe-1")
	r.want(newRigOn(t, store).get(1, users+"1."), "0 Device.User.1. Alias=cpe-1 Name=user1 Age=3 Once= Owner=controller PetNumberOfEntries=1")
}

func TestAnAddWithoutAMatchIsAnEmptySuccess(t *testing.T) {
	r := newRig(t)
	r.want(strings.TrimSpace(r.add(false, entry(users+"*.Pet."))), "ok")
	r.want(fmt.Sprint(r.updates), "[]")
}

func TestAFailedAddLeavesNothingBehind(t *testing.T) {
	r := newRig(t).withUsers()
	r.want(r.add(false, entry(users+"1.Pet."), entry(users, "Name=ann")), "error 7025 Device.User.{i}.Name:7025")
	r.want(r.add(false, entry(users), entry(users)), "error 7005 Device.User.:7005")
	r.want(r.add(true, entry(info), entry("Device.Port."), entry(users+"1."), entry(users+"9.Pet."), entry("Device.Nothing.")), "7018 | 7019 | 7018 | 7016 | 7026")
	r.want(fmt.Sprint(r.updates), "[]")
	// A key counts as required, and the place of a row that fails goes to the next.
	r.want(r.add(true, entry(users, "Name=far too long"), entry(users), entry(users)), "7012 | ok Device.User.3. Alias=cpe-3 Name=user3 | 7005")
}

func TestOneOfTwoNewRowsMayHaveAKey(t *testing.T) {
	r := newRig(t)
	r.want(r.add(true, entry(users, "Name=ann"), entry(users, "Name=ann")), "ok Device.User.1. Alias=cpe-1 Name=ann | 7025")
}

func TestDelete(t *testing.T) {
	r := newRig(t).withUsers()
	for range 2 {
		if _, err := r.model.As(datamodel.Agent).AddRow(t.Context(), "Device.Locked."); err != nil {
			t.Fatal(err)
		}
	}
	r.updates = nil
	r.want(r.delete(false, users+"1.", "Device.Locked.*."), "error 7006 Device.Locked.1.:7006")
	r.want(r.delete(false, users+"1.", "Device.Port.1."), "error 7024 Device.Port.1.:7024")
	r.want(fmt.Sprint(r.updates), "[]")
	r.want(r.delete(true, users+"1.", users+"9.", users+"[Age>9].", "Device.Locked.*.", users, "Device.Nothing.1."),
		"ok Device.User.1. Device.User.1.Pet.1. | ok | ok Device.User.1. Device.User.1.Pet.1. | ok Device.Locked.2. Device.Locked.1.:7006 | 7018 | 7026")
	r.want(fmt.Sprint(r.updates), "[2 [Device.User.1. Device.Locked.2.]]")
	if owner, isStored := r.model.Stored(users + "1.Owner"); isStored {
		t.Errorf("the deleted row still has the owner %q", owner)
	}
}

func TestWritesHaveLimits(t *testing.T) {
	r := newRig(t).withUsers()
	r.want(r.set(true, entry(users+"*.", slices.Repeat([]string{"Age=1"}, 30_000)...)), "error 7005")
	r.want(r.set(true, entry(info, "Password="+strings.Repeat("x", datamodel.MaxStored))), "error 7005")
}

func TestANewRowCannotTakeTheKeyThatALaterOneIsGiven(t *testing.T) {
	r := newRig(t)
	r.want(r.add(false, entry(users, "Name=user2"), entry(users)), "error 7025 Device.User.{i}.Name:7025")
}

func TestTheSizeOfAWriteCountsForEachObject(t *testing.T) {
	r := newRig(t).withUsers()
	name := strings.Repeat("x", 1<<20)
	r.want(r.set(true, entry(users+"*.", name+"=1")), "error 7005")
	r.want(r.delete(true, slices.Repeat([]string{users + "9."}, 5001)...), "error 7005")
}
