package controller

import (
	"fmt"

	"github.com/stbagent/stbagent/internal/usp/wire"
)

// Values returns the parameters of a response by their whole names.
func Values(response *wire.GetResp) (values wire.Params) {
	for _, result := range response.Results {
		for _, object := range result.Objects {
			for _, param := range object.Params {
				values = append(values, wire.Param{Name: object.Path + param.Name, Value: param.Value})
			}
		}
	}
	return values
}

// Failures returns an error for each part of an answer that failed.
func Failures(answer wire.Body) []error {
	var f failures
	switch answer := answer.(type) {
	case *wire.Error:
		f = append(f, answer)
		f.addPaths("", answer.ParamErrs)
	case *wire.GetResp:
		for _, r := range answer.Results {
			f.add(r.RequestedPath, r.Code, r.Message)
		}
	case *wire.GetInstancesResp:
		for _, r := range answer.Results {
			f.add(r.RequestedPath, r.Code, r.Message)
		}
	case *wire.GetSupportedDMResp:
		for _, r := range answer.Results {
			f.add(r.RequestedPath, r.Code, r.Message)
		}
	case *wire.SetResp:
		for _, r := range answer.Results {
			f.addFailure(r.RequestedPath, r.Failure)
			for _, object := range r.Objects {
				f.addPaths(object.Path, object.ParamErrs)
			}
		}
	case *wire.AddResp:
		for _, r := range answer.Results {
			f.addFailure(r.RequestedPath, r.Failure)
			f.addPaths(r.Path, r.ParamErrs)
		}
	case *wire.DeleteResp:
		for _, r := range answer.Results {
			f.addFailure(r.RequestedPath, r.Failure)
			f.addPaths("", r.Unaffected)
		}
	case *wire.OperateResp:
		for _, r := range answer.Results {
			f.addFailure(r.ExecutedCommand, r.Failure)
		}
	}
	return f
}

type failures []error

func (f *failures) add(path string, code wire.Code, message string) {
	if code != 0 {
		f.addFailure(path, &wire.Failure{Code: code, Message: message})
	}
}

func (f *failures) addFailure(path string, failure *wire.Failure) {
	if failure != nil {
		*f = append(*f, fmt.Errorf("%s: %w", path, failure.Err()))
	}
}

func (f *failures) addPaths(object string, errs []wire.PathError) {
	for _, e := range errs {
		f.add(object+e.Path, e.Code, e.Message)
	}
}
