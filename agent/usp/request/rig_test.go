package request_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/usp/request"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// rig is a small box, as a controller that may not read or write anything called Private sees it.
type rig struct {
	t     *testing.T
	model *datamodel.Model
	// updates has a line for each Update, and applied one for each call of the hook.
	updates, applied []string
	walks, slowReads int
}

type controller struct{}

func (controller) Permit(action datamodel.Action, path string) *datamodel.Error {
	if strings.Contains(path, "Private") || action == datamodel.Write && strings.HasPrefix(path, "Device.Locked.1.") {
		return &datamodel.Error{Path: path, Reason: datamodel.Denied, Detail: "denied"}
	}
	return nil
}

func (controller) String() string { return "controller" }

func newRig(t *testing.T) *rig { return newRigOn(t, state.InMemory()) }

func newRigOn(t *testing.T, store *state.Store) *rig {
	r := &rig{t: t}
	hook := &datamodel.Writer{Apply: func(_ context.Context, changes []datamodel.Change) error {
		r.applied = append(r.applied, fmt.Sprint(changes))
		if changes[0].Value == "fail" {
			return errors.New("the hook failed")
		}
		return nil
	}}
	r.model = datamodel.New(store, func(device *datamodel.Object) {
		r.walks++
		device.Event("Boot", datamodel.Event{Arguments: []datamodel.Definition{{Path: "Cause"}}})
		device.Object("Info", func(o *datamodel.Object) { r.declareInfo(o, hook) })
		device.StoredTable("User", datamodel.TableSpec{MaxRows: 3, Fill: fillUser}, declareUser)
		device.StoredTable("Locked", datamodel.TableSpec{MaxRows: 2}, func(*datamodel.Object, uint32) {})
		datamodel.Rows(device, "Port", func() ([]string, error) { return []string{"eth0", "a,b"}, nil }, func(t datamodel.Table, i int, name string) {
			t.Row(uint32(i+1), func(row *datamodel.Object) {
				row.Key("Name")
				row.String("Name", name)
			})
		})
		datamodel.Rows(device, "Broken", func() ([]int, error) { return nil, errors.New("no listing") }, func(t datamodel.Table, _, _ int) {
			t.Row(1, func(row *datamodel.Object) { row.String("Name", "") })
		})
	}, func(device *datamodel.Object) {
		device.Object("Info", func(o *datamodel.Object) { o.String("Vendor", "acme") })
	}).For(datamodel.USP).As(controller{})
	r.model.Subscribe(func(u datamodel.Update) { r.updates = append(r.updates, fmt.Sprint(u.Kind, u.Paths())) })
	return r
}

func (r *rig) declareInfo(o *datamodel.Object, hook *datamodel.Writer) {
	o.Setting("Level", datamodel.Between(0, 9), "1", nil)
	o.Setting("Hooked", datamodel.Spec{}, "old", hook)
	o.Setting("Password", datamodel.Spec{Secret: true}, "hidden", nil)
	o.Setting("Uses", datamodel.Spec{Reference: true}, "", nil)
	o.Setting("Private", datamodel.Spec{}, "hidden", nil)
	o.Command("Test", datamodel.Command{Async: true, Inputs: []datamodel.Definition{{Path: "In"}}, Outputs: []datamodel.Definition{{Path: "Out"}}})
	o.Object("Slow", func(o *datamodel.Object) {
		datamodel.Group(o, func() (string, error) { r.slowReads++; return "", errors.New("no reading") }, func(value string) { o.String("Value", value) })
	})
}

func fillUser(by datamodel.Caller, number uint32) (map[string]string, error) {
	return map[string]string{"Owner": fmt.Sprint(by), "Name": "user" + strconv.Itoa(int(number))}, nil
}

func declareUser(row *datamodel.Object, _ uint32) {
	row.Alias()
	row.FunctionalKey("Name")
	row.Setting("Name", datamodel.Spec{MaxLength: 8}, "", nil)
	row.Setting("Age", datamodel.Between(0, 99), "0", nil)
	row.Setting("Once", datamodel.Spec{WriteOnce: true}, "", nil)
	owner, _ := row.Stored("Owner")
	row.String("Owner", owner)
	row.StoredTable("Pet", datamodel.TableSpec{MaxRows: 2}, func(pet *datamodel.Object, _ uint32) { pet.Alias() })
}

// entry takes settings such as "Age=3", with a "!" in front of those that are required.
func entry(path string, settings ...string) wire.ObjectSettings {
	e := wire.ObjectSettings{Path: path}
	for _, setting := range settings {
		setting, required := strings.CutPrefix(setting, "!")
		name, value, _ := strings.Cut(setting, "=")
		e.Settings = append(e.Settings, wire.Setting{Param: name, Value: value, Required: required})
	}
	return e
}

// The functions below give each answer as text, with " | " between its results.

func errorsText(errs []wire.PathError) (text string) {
	for _, err := range errs {
		text += fmt.Sprintf(" %s:%d", err.Path, err.Code)
	}
	return text
}

func paramsText(params wire.Params) (text string) {
	for _, p := range params {
		text += " " + p.Name + "=" + p.Value
	}
	return text
}

func failureText(failure *wire.Failure) string {
	if failure == nil {
		return "ok"
	}
	return fmt.Sprint(failure.Code)
}

func refusalText(err *wire.Error) string {
	return fmt.Sprint("error ", err.Code, errorsText(err.ParamErrs))
}

func each[T any](results []T, text func(T) string) string {
	var texts []string
	for _, result := range results {
		texts = append(texts, text(result))
	}
	return strings.Join(texts, " | ")
}

func (r *rig) get(depth uint32, paths ...string) string {
	response, err := request.Get(r.t.Context(), r.model, &wire.Get{Paths: paths, MaxDepth: depth})
	if err != nil {
		return refusalText(err)
	}
	return each(response.Results, func(result wire.GetResult) string {
		text := fmt.Sprint(result.Code)
		for _, o := range result.Objects {
			text += " " + o.Path + paramsText(o.Params)
		}
		return text
	})
}

func (r *rig) instances(firstLevel bool, paths ...string) string {
	response, err := request.GetInstances(r.t.Context(), r.model, &wire.GetInstances{Paths: paths, FirstLevelOnly: firstLevel})
	if err != nil {
		return refusalText(err)
	}
	return each(response.Results, func(result wire.InstancesResult) string {
		text := fmt.Sprint(result.Code)
		for _, row := range result.Instances {
			text += " " + row.Path + paramsText(row.UniqueKeys)
		}
		return text
	})
}

func (r *rig) set(partial bool, entries ...wire.ObjectSettings) string {
	response, err := request.Set(r.t.Context(), r.model, &wire.Set{AllowPartial: partial, Objects: entries})
	if err != nil {
		return refusalText(err)
	}
	return each(response.Results, func(result wire.SetResult) string {
		text := failureText(result.Failure)
		for _, o := range result.Objects {
			text += " " + o.Path + paramsText(o.Params) + errorsText(o.ParamErrs)
		}
		return text
	})
}

func (r *rig) add(partial bool, entries ...wire.ObjectSettings) string {
	response, err := request.Add(r.t.Context(), r.model, &wire.Add{AllowPartial: partial, Objects: entries})
	if err != nil {
		return refusalText(err)
	}
	return each(response.Results, func(result wire.AddResult) string {
		return strings.TrimSpace(failureText(result.Failure) + " " + result.Path + paramsText(result.UniqueKeys) + errorsText(result.ParamErrs))
	})
}

func (r *rig) delete(partial bool, paths ...string) string {
	response, err := request.Delete(r.t.Context(), r.model, &wire.Delete{AllowPartial: partial, Paths: paths})
	if err != nil {
		return refusalText(err)
	}
	return each(response.Results, func(result wire.DeleteResult) string {
		return strings.Join(append([]string{failureText(result.Failure)}, result.AffectedPaths...), " ") + errorsText(result.Unaffected)
	})
}

func (r *rig) want(got, want string) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("\n got %s\nwant %s", got, want)
	}
}

// withUsers adds ann, who has a pet, and bob.
func (r *rig) withUsers() *rig {
	r.add(false, entry("Device.User.", "Name=ann", "Age=30"), entry("Device.User.", "Name=bob", "Age=7"))
	r.add(false, entry("Device.User.1.Pet."))
	r.updates = nil
	return r
}
