package e2e

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	channels      = "Device.X_00AB12_Channel."
	channelVendor = `vendor:
  parameters:
    - {name: "Device.X_00AB12_Channel.{i}.Name", writable: true}
    - {name: "Device.X_00AB12_Channel.{i}.URL", writable: true}
    - {name: "Device.X_00AB12_Channel.{i}.Number", writable: true}
  objects:
    - {name: Device.X_00AB12_Channel., max_rows: 1000}`
)

// fillTable adds rows as an ACS does, with an AddObject and a SetParameterValues for each.
func (c *costBench) fillTable(rows int) {
	const rowsInSession = 20
	var requests []soap.Message
	for number := 1; number <= rows; number++ {
		row := fmt.Sprint(channels, number, ".")
		requests = append(requests, &soap.AddObject{ObjectName: channels}, setValues(
			row+"Name", fmt.Sprint("Channel number ", number),
			row+"URL", fmt.Sprintf("http://tv.example/live/%d.m3u8", number),
			row+"Number", strconv.Itoa(number)))
		if number%rowsInSession != 0 && number != rows {
			continue
		}
		_, session := c.requestSession(requests...)
		for _, reply := range session.Replies {
			if faultIn(reply) != 0 {
				c.t.Fatal(reply)
			}
			<-c.acs.responseTimes
		}
		requests = nil
	}
}

// BenchmarkCostFlash reads two counters of /proc/PID/io. wchar is what the agent hands
// to the kernel, its replies included. write_bytes is the pages that this makes dirty.
func BenchmarkCostFlash(b *testing.B) {
	megabytes := func(label string) func(*costBench) float64 {
		return func(c *costBench) float64 { return float64(c.procTotal("io", label)) / 1e6 }
	}
	for _, rows := range []int{60, 600} {
		all := newComparison(b, "linux-amd64", false, channelVendor)
		var written []float64
		dirtied := all.growth(megabytes("write_bytes:"), func() {
			written = all.growth(megabytes("wchar:"), func() {
				for _, c := range all {
					c.fillTable(rows)
				}
			})
		})
		comparisonRow(fmt.Sprintf("Bytes written to fill a table of %d rows, MB", rows), "%.1f", written)
		comparisonRow("The same in whole pages, with the file system's own, MB", "%.1f", dirtied)
		comparisonRow(fmt.Sprintf("One durable set beside %d rows, ms", rows), "%.2f", all.medians(101, timeSet))
	}
}
