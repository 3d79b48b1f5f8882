package softwaremodules

import (
	"slices"

	"github.com/stbagent/stbagent/agent/deployment"
	"github.com/stbagent/stbagent/agent/transfer"
)

// judge returns the results of a step that has ended, and moves the inventory from before the step to list.
func (v *inventory) judge(t step, ended transfer.Result, list []listed) []deployment.Result {
	before := v.all()
	printed := parseUnits(ended.Output)
	if ended.Err == nil && t.Action != deployment.Uninstall {
		for _, line := range printed {
			if !slices.ContainsFunc(list, line.isSame) {
				list = append(list, line)
			}
		}
	}
	v.follow(list)
	switch {
	case ended.Err != nil:
		return t.failed(failureOf(ended.Err))
	case t.Action == deployment.Uninstall:
		return v.judgeUninstall(t)
	case len(printed) == 0:
		return t.failed(deployment.Errorf(deployment.Denied, `the program succeeded, but printed no line "UUID NAME VERSION"`))
	}
	isNew := func(line listed) bool {
		return !slices.ContainsFunc(before, func(u unit) bool { return u.isSame(line) })
	}
	if t.Action == deployment.Update {
		return v.judgeUpdate(t, printed, isNew)
	}
	return v.judgeInstall(t, printed, isNew)
}

// judgeInstall gives the operation's UUID and URL to the first unit that the file held.
func (v *inventory) judgeInstall(t step, printed []listed, isNew func(listed) bool) (results []deployment.Result) {
	for _, line := range printed {
		if isNew(line) {
			if results == nil {
				v.name(line.ID, t.UUID)
				v.noteSource(line, t.Source)
			}
			results = append(results, v.rowOf(line).result(deployment.Installed, deployment.Error{}))
		}
	}
	if results == nil {
		duplicate := deployment.Errorf(deployment.DuplicateUnit, "%s %s is installed already", printed[0].Name, printed[0].Version)
		return []deployment.Result{v.rowOf(printed[0]).result(deployment.Failed, duplicate)}
	}
	return results
}

// judgeUpdate also has a result for each other unit that the file has changed (TR-069 A.4.2.3).
func (v *inventory) judgeUpdate(t step, printed []listed, isNew func(listed) bool) (results []deployment.Result) {
	at := slices.IndexFunc(printed, func(line listed) bool { return line.ID == t.Targets[0].ID })
	switch {
	case at < 0:
		results = t.failed(deployment.Errorf(deployment.Denied, "the file held another unit, %s %s", printed[0].Name, printed[0].Version))
	case !isNew(printed[at]):
		results = t.failed(deployment.Errorf(deployment.VersionExists, "version %s is installed already", printed[at].Version))
	default:
		v.noteSource(printed[at], t.Source)
		results = append(results, v.rowOf(printed[at]).result(deployment.Installed, deployment.Error{}))
	}
	for i, line := range printed {
		if i != at && isNew(line) {
			results = append(results, v.rowOf(line).result(deployment.Installed, deployment.Error{}))
		}
	}
	return results
}

func (v *inventory) judgeUninstall(t step) (results []deployment.Result) {
	if len(v.versionsOf(t.Targets[0].ID)) > 0 {
		return t.failed(deployment.Errorf(deployment.Denied, "the program succeeded, but still lists the unit"))
	}
	for _, target := range t.Targets {
		results = append(results, target.result(deployment.Uninstalled, deployment.Error{}))
	}
	return results
}

// rowOf needs a line that the inventory has.
func (v *inventory) rowOf(line listed) unit {
	return v.find(func(u unit) bool { return u.isSame(line) })[0]
}

func (v *inventory) noteSource(line listed, source deployment.Source) {
	u := v.rowOf(line)
	u.Source = source
	v.put(u)
}

// name gives all versions of a unit a UUID, unless that is empty or another unit's.
func (v *inventory) name(id, uuid string) {
	if uuid == "" || len(v.find(func(u unit) bool { return u.ID != id && u.uuid() == uuid })) > 0 {
		return
	}
	for _, u := range v.versionsOf(id) {
		u.GivenUUID = uuid
		v.put(u)
	}
}

// expectedList stands in for a list that failed after a step. It lacks what the step has removed or replaced.
func (v *inventory) expectedList(t step, ended transfer.Result) (list []listed) {
	for _, u := range v.all() {
		if ended.Err != nil || !slices.ContainsFunc(t.Targets, func(target unit) bool { return target.isSame(u.listed) }) {
			list = append(list, u.listed)
		}
	}
	return list
}
