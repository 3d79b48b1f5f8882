package notify

import (
	"context"
	"maps"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// The bounds on an Inform's parameters, beside the forced ones. An ACS that
// refuses the Inform for its size can never turn the notifications off.
const (
	maxOptional     = 500
	maxOptionalSize = 128 << 10
)

// Report is the parameter list of one Inform.
type Report struct {
	Params []datamodel.Param
	// ValueChange is set if one of them was changed by anyone but the ACS.
	ValueChange bool
	// OptionalSize is about how many bytes those take that are not forced.
	OptionalSize int

	optional int
	// leftOut has the changes that there was no room for.
	leftOut []datamodel.Param
}

// LeftOut lists the changed parameters that there was no room for.
func (r *Report) LeftOut() []string {
	paths := make([]string, len(r.leftOut))
	for i := range r.leftOut {
		paths[i] = r.leftOut[i].Path
	}
	return paths
}

// encodedSize is a little more than the bytes that a parameter takes in XML.
func encodedSize(p *datamodel.Param) int {
	const markup, characterReference = 128, 10
	size := markup + len(p.Path)
	for _, c := range p.Value {
		if c < ' ' || c > '~' || c == '<' || c == '>' || c == '&' || c == '"' || c == '\'' {
			size += characterReference
		} else {
			size++
		}
	}
	return size
}

// add lists an optional parameter if there is room. Until the ACS has refused an
// Inform, a value of any size may go alone.
func (w *Watcher) add(r *Report, p *datamodel.Param) (added bool) {
	size := r.OptionalSize + encodedSize(p)
	goesAlone := r.optional == 0 && w.sizeLimit == maxOptionalSize
	if r.optional == maxOptional || size > w.sizeLimit && !goesAlone {
		return false
	}
	r.Params = append(r.Params, *p)
	r.OptionalSize = size
	r.optional++
	return true
}

// Report lists the forced parameters and as many changed ones as fit, the
// backlog first. Extras go along only while there is no change, since they would
// pass for changes.
func (w *Watcher) Report(ctx context.Context, extras []string) Report {
	var report Report
	var first, changed, unchanged []datamodel.Param
	pending := w.Pending()
	w.MarkChanged(pending) // One that cannot be read now is reported once it can.
	w.read(ctx, datamodel.Wait{Length: datamodel.BriefWait}, slices.Concat(extras, pending), nil, func(p *datamodel.Param) {
		switch {
		case slices.Contains(w.forced, p.Path), slices.Contains(w.whileSet, p.Path) && p.Value != "":
			report.Params = append(report.Params, *p)
			report.ValueChange = report.ValueChange || w.changed[p.Path]
		case w.backlog[p.Path]:
			first = append(first, *p)
		case w.changed[p.Path]:
			changed = append(changed, *p)
		case selected(extras, p.Path):
			unchanged = append(unchanged, *p)
		}
	})
	for _, p := range slices.Concat(first, changed) {
		if w.add(&report, &p) {
			report.ValueChange = true
		} else {
			report.leftOut = append(report.leftOut, p)
		}
	}
	if !report.ValueChange {
		for i := range unchanged {
			w.add(&report, &unchanged[i])
		}
	}
	return report
}

// Forced lists the forced parameters alone and leaves the changes pending, as
// a heartbeat does (TR-069 O.1).
func (w *Watcher) Forced(ctx context.Context) Report {
	var report Report
	// As in read, an unreadable parameter is left out.
	_ = w.model.Get(ctx, w.forced, func(p *datamodel.Param) { report.Params = append(report.Params, *p) })
	return report
}

// Delivered forgets the changes that the report listed. Those that it left out
// become the backlog. Passive changes that come while a backlog is being sent do
// not join it, or values that never stop changing would open sessions for ever.
func (w *Watcher) Delivered(report *Report) {
	sendable := map[string]bool{}
	anyActive := false
	clear(w.changed)
	for i := range report.leftOut {
		p := &report.leftOut[i]
		w.changed[p.Path] = true
		if w.sizeLimit == maxOptionalSize || encodedSize(p) <= w.sizeLimit {
			sendable[p.Path] = true
			level, _ := w.model.AttributesOf(p)
			anyActive = anyActive || level == datamodel.Active
		}
	}
	hadBacklog := w.HasBacklog()
	maps.DeleteFunc(w.backlog, func(path string, _ bool) bool { return !sendable[path] })
	if !hadBacklog || !w.HasBacklog() && anyActive {
		w.backlog = sendable
	}
}

// HasBacklog reports whether changes are waiting that an Inform had no room for.
func (w *Watcher) HasBacklog() bool { return len(w.backlog) > 0 }

// ResumeBacklog makes every pending change part of the backlog.
func (w *Watcher) ResumeBacklog() { w.backlog = maps.Clone(w.changed) }

// Shrink bounds the OptionalSize of later reports.
func (w *Watcher) Shrink(size int) { w.sizeLimit = min(size, maxOptionalSize-1) }

// Unshrink undoes Shrink.
func (w *Watcher) Unshrink() { w.sizeLimit = maxOptionalSize }
