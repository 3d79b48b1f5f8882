package notify

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/search"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

const maxBootParameters = 64

// controllerColumns are the settings of a Controller row that concern notifications.
type controllerColumns struct {
	periodicInterval, retryWait datamodel.Setting[time.Duration]
	periodicTime                datamodel.Setting[time.Time]
	retryMultiplier             datamodel.Setting[int64]
}

func newControllerColumns() controllerColumns {
	retry := jitter.DefaultRetry()
	return controllerColumns{
		periodicInterval: datamodel.DurationSetting("PeriodicNotifInterval", datamodel.Between(1, math.MaxUint32), time.Second, 24*time.Hour),
		periodicTime:     datamodel.TimeSetting("PeriodicNotifTime"),
		retryWait:        datamodel.DurationSetting("USPNotifRetryMinimumWaitInterval", datamodel.Between(1, 65535), time.Second, retry.MinimumWait),
		retryMultiplier:  datamodel.NumberSetting("USPNotifRetryIntervalMultiplier", datamodel.Between(1000, 65535), int64(retry.Multiplier)),
	}
}

func bootParameterColumns() (enable datamodel.Setting[bool], name datamodel.Setting[string]) {
	spec := datamodel.Spec{MaxLength: datamodel.MaxPathLength, Check: checkBootParameter}
	return datamodel.BoolSetting("Enable", false), datamodel.TextSetting("ParameterName", spec, "")
}

func checkBootParameter(text string) error {
	if _, refusal := search.Parse(text); refusal != nil && text != "" {
		return errors.New(refusal.Message)
	}
	return nil
}

// DeclareController adds to a row of the Controller table what concerns its notifications.
func (s *Service) DeclareController(row *datamodel.Object, controllerID string) {
	c := newControllerColumns()
	row.Settings(nil, c.periodicInterval, c.periodicTime, c.retryWait, c.retryMultiplier)
	row.Command("SendOnBoardRequest", datamodel.Command{
		Run: func(context.Context, datamodel.Caller, datamodel.Arguments) (datamodel.Arguments, error) {
			if r := s.recipients()[controllerID]; r != nil {
				r.requestOnBoarding()
			}
			return nil, nil
		},
	})
	row.StoredTable("BootParameter", datamodel.TableSpec{MaxRows: maxBootParameters}, func(row *datamodel.Object, _ uint32) {
		enable, name := bootParameterColumns()
		row.Alias()
		row.FunctionalKey(name.Path)
		row.Settings(nil, enable, name)
	})
}

func (r *recipient) controllerRow() datamodel.Snapshot { return r.model.Snapshot(r.controller.Path) }

func (r *recipient) retryTable() jitter.Retry {
	c, row := newControllerColumns(), r.controllerRow()
	return jitter.Retry{MinimumWait: c.retryWait.In(row), Multiplier: uint32(c.retryMultiplier.In(row))}
}

func (r *recipient) period() schedule.Period {
	c, row := newControllerColumns(), r.controllerRow()
	return schedule.Period{Interval: c.periodicInterval.In(row), Reference: c.periodicTime.In(row)}
}

func (r *recipient) bootParameters() (paths []search.Path) {
	enable, name := bootParameterColumns()
	for _, row := range r.controllerRow().Rows("BootParameter.") {
		if path, refusal := search.Parse(name.In(row)); refusal == nil && enable.In(row) {
			paths = append(paths, path)
		}
	}
	return paths
}
