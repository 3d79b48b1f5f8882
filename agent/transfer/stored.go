package transfer

import (
	"encoding/json"
	"maps"
)

// storedQueue is the queue in the state. A release that knows no requesters would report
// their transfers to the ACS as its own and then forget them, so they lie where it does not look.
// Only an upgrade whose installer has started does not, since that release may be the image to confirm.
type storedQueue struct {
	Jobs      map[string]job `json:"jobs,omitempty"`
	Requested map[string]job `json:"requested_downloads,omitempty"`
	Kept      *keptImage     `json:"kept_image,omitempty"`
}

func (q queue) MarshalJSON() ([]byte, error) {
	stored := storedQueue{Jobs: map[string]job{}, Requested: map[string]job{}, Kept: q.Kept}
	for id, j := range q.Jobs {
		if j.Requester != "" && !j.Stage.upgrading() {
			stored.Requested[id] = j
		} else {
			stored.Jobs[id] = j
		}
	}
	return json.Marshal(stored)
}

func (q *queue) UnmarshalJSON(text []byte) error {
	var stored storedQueue
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	q.Kept = stored.Kept
	q.Jobs = map[string]job{}
	maps.Copy(q.Jobs, stored.Jobs)
	maps.Copy(q.Jobs, stored.Requested)
	return nil
}

// storedJob is a job in the state. A release that takes only firmware would install
// any download that it finds unfinished. So a download of another type is stored as
// one that has failed, which such a release reports and forgets.
type storedJob struct {
	jobFields
	// Unfinished has the true stage and error of such a download.
	Unfinished *unfinished `json:"unfinished,omitempty"`
	// ForRequester marks an upgrade that is stored as Unreported only so that a release
	// which knows no requesters tells the ACS nothing of it.
	ForRequester bool `json:"for_requester,omitempty"`
}

// jobFields is job without its JSON methods.
type jobFields job

type unfinished struct {
	Stage   Stage `json:"stage"`
	Failure Error `json:"fault,omitzero"`
}

func (j job) MarshalJSON() ([]byte, error) {
	stored := storedJob{jobFields: jobFields(j)}
	if j.Kind != Upload && !j.isFirmware() && j.Stage != Done {
		stored.Unfinished = &unfinished{Stage: j.Stage, Failure: j.Failure}
		stored.Stage = Done
		stored.Failure = fail(DownloadFailed, "the box went back to a release that does not take this file type")
	}
	if j.Requester != "" && j.Stage.upgrading() && !j.Unreported {
		stored.ForRequester = true
		stored.Unreported = true
	}
	return json.Marshal(stored)
}

func (j *job) UnmarshalJSON(text []byte) error {
	var stored storedJob
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*j = job(stored.jobFields)
	j.Unreported = j.Unreported && !stored.ForRequester
	if stored.Unfinished != nil {
		j.Stage = stored.Unfinished.Stage
		j.Failure = stored.Unfinished.Failure
	}
	return nil
}
