package transfer

import "encoding/json"

// storedJob is a job in the state. A release that takes only firmware would install
// any download that it finds unfinished. So a download of another type is stored as
// one that has failed, which such a release reports and forgets.
type storedJob struct {
	jobFields
	// Unfinished has the true stage and error of such a download.
	Unfinished *unfinished `json:"unfinished,omitempty"`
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
	return json.Marshal(stored)
}

func (j *job) UnmarshalJSON(text []byte) error {
	var stored storedJob
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*j = job(stored.jobFields)
	if stored.Unfinished != nil {
		j.Stage = stored.Unfinished.Stage
		j.Failure = stored.Unfinished.Failure
	}
	return nil
}
