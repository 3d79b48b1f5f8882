package request_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stbagent/stbagent/agent/usp/request"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

func TestGetAnswersEachPathByItself(t *testing.T) {
	r := newRig(t).withUsers()
	for path, want := range map[string]string{
		"Device.Info.Level":                     "0 Device.Info. Level=1",
		"Device.Info.":                          "0 Device.Info. Level=1 Hooked=old Password= Uses= Vendor=acme",
		"Device.User.*.Name":                    "0 Device.User.1. Name=ann Device.User.2. Name=bob",
		"Device.User.[Age<10].Name":             "0 Device.User.2. Name=bob",
		"Device.User.[Age>99].":                 "0",
		"Device.User.2.Pet.":                    "0",
		"Device.User.2.Pet.*.Alias":             "0",
		"Device.User.9.":                        "7026",
		"Device.User.2.Pet.*.Nothing":           "7026",
		"Device.Info":                           "7026",
		"Device.*.":                             "7026",
		"Device.Info.Private":                   "7026",
		"Device.Info.Test()":                    "7026",
		"":                                      "7008",
		"Device.User.[cpe-1].":                  "7008",
		"Device.Info.Slow.Value":                "7003",
		"Device.Broken.1.Name":                  "7003",
		`Device.User.[Name=="ann"].Pet.*.Alias`: "0 Device.User.1.Pet.1. Alias=cpe-1",
	} {
		r.want(path+": "+r.get(0, "Device.Nothing", path, "Device.Port.1.Name"), path+": 7026 | "+want+" | 0 Device.Port.1. Name=eth0")
	}
}

func TestMaxDepthCountsATableWithItsRowsAndReadsNothingDeeper(t *testing.T) {
	r := newRig(t).withUsers()
	const ann = "0 Device.User.1. Alias=cpe-1 Name=ann Age=30 Once= Owner=controller PetNumberOfEntries=1"
	r.want(r.get(1, "Device.User.1.", "Device.User.1.Pet."), ann+" | 0 Device.User.1.Pet.1. Alias=cpe-1")
	r.want(r.get(2, "Device.User.1."), ann+" Device.User.1.Pet.1. Alias=cpe-1")
	r.want(r.get(1, "Device."), "0 Device. UserNumberOfEntries=2 LockedNumberOfEntries=0 PortNumberOfEntries=2")
	r.get(2, "Device.")
	r.want(fmt.Sprint(r.slowReads), "0")
	r.get(3, "Device.")
	r.want(fmt.Sprint(r.slowReads), "1")
}

func TestWalksDoNotGrowWithThePathsOfARequest(t *testing.T) {
	walksFor := func(n int) int {
		r := newRig(t).withUsers()
		var paths []string
		for i := range n {
			paths = append(paths, fmt.Sprintf("Device.User.[Age==%d].", i), fmt.Sprintf("Device.User.%d.Pet.[Alias==\"x\"].", i+1), fmt.Sprintf("Device.User.%d.", i+5))
		}
		r.walks = 0
		r.get(0, paths...)
		r.instances(false, paths...)
		r.delete(true, paths[1:]...)
		return r.walks
	}
	if few, many := walksFor(40), walksFor(400); many != few {
		t.Errorf("%d walks for 40 paths, and %d for 400", few, many)
	}
}

func TestAResponseHasALimit(t *testing.T) {
	r := newRig(t).withUsers()
	r.want(r.get(0, slices.Repeat([]string{"Device."}, 5000)...), "error 7005")
	r.add(false, entry("Device.User."))
	r.add(false, entry("Device.User.*.Pet."))
	r.want(r.instances(false, slices.Repeat([]string{"Device.User."}, 5000)...), "error 7005")
	r.want(r.supported(wire.GetSupportedDM{ReturnParams: true}, slices.Repeat([]string{"Device."}, 5000)...), "error 7005")
}

func TestGetInstances(t *testing.T) {
	r := newRig(t).withUsers()
	const ann, pet, bob = " Device.User.1. Alias=cpe-1 Name=ann", " Device.User.1.Pet.1. Alias=cpe-1", " Device.User.2. Alias=cpe-2 Name=bob"
	r.want(r.instances(false, "Device.User."), "0"+ann+pet+bob)
	r.want(r.instances(true, "Device.User.", "Device.User.*.Pet.", "Device.User.[Age==7]."), "0"+ann+bob+" | 0"+pet+" | 0"+bob)
	r.want(r.instances(false, "Device.Locked.", "Device.Info.", "Device.Info.Level", "Device.Nothing.", "Device.User.9.Pet."), "0 | 7018 | 7026 | 7026 | 7016")
}

func (r *rig) supported(flags wire.GetSupportedDM, paths ...string) string {
	flags.Paths = paths
	response, err := request.GetSupportedDM(r.t.Context(), r.model, &flags)
	if err != nil {
		return refusalText(err)
	}
	return each(response.Results, func(result wire.SupportedResult) string {
		text := fmt.Sprint(result.Code)
		for _, o := range result.Objects {
			text += fmt.Sprint(" ", o.Path, o.Access, o.IsMultiInstance, o.Params, o.Commands, o.Events, o.UniqueKeySets)
		}
		return text
	})
}

func TestGetSupportedDM(t *testing.T) {
	r := newRig(t)
	all := wire.GetSupportedDM{ReturnParams: true, ReturnCommands: true, ReturnEvents: true, ReturnUniqueKeySets: true}
	const pet = "0 Device.User.{i}.Pet.{i}.1 true [{Alias 1 8 1}] [] [] [{[Alias]}]"
	r.want(r.supported(all, "Device.User.{i}.Pet.{i}.", "Device.User.{i}.Pet.", "Device.User.1.Pet."), pet+" | "+pet+" | "+pet)
	r.want(r.supported(all, "Device.Port."), "0 Device.Port.{i}.0 true [{Name 0 8 1}] [] [] [{[Name]}]")
	r.want(r.supported(wire.GetSupportedDM{}, "Device.Boot!", "Device.Info.Test()", "Device.Info.Password", "Device.Port.{i}.Name"),
		"0 Device.0 false [] [] [{Boot! [Cause]}] [] | 0 Device.Info.0 false [] [{Test() [In] [Out] 2}] [] [] | "+
			"0 Device.Info.0 false [{Password 1 8 2}] [] [] [] | 0 Device.Port.{i}.0 true [{Name 0 8 1}] [] [] []")
	r.want(r.supported(all, "Device.Nothing.", "Device.Info.Private", "Device.Info.{i}.", "Device..Info"), "7026 | 7026 | 7026 | 7008")
	r.want(r.supported(wire.GetSupportedDM{FirstLevelOnly: true, ReturnEvents: true, ReturnCommands: true, ReturnUniqueKeySets: true}, "Device."),
		"0 Device.0 false [] [] [{Boot! [Cause]}] [] Device.Info.0 false [] [] [] [] Device.User.{i}.1 true [] [] [] [] "+
			"Device.Locked.{i}.1 true [] [] [] [] Device.Port.{i}.0 true [] [] [] [] Device.Broken.{i}.0 true [] [] [] []")
}
