package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

func TestLightweightLevelsAcrossARollback(t *testing.T) {
	t.Parallel()
	paths := []string{server + "STUNUsername", server + "STUNServerAddress", server + "UpgradesManaged", server + "PeriodicInformInterval"}
	setLevels := func(levels map[int]int) *soap.SetParameterAttributes {
		request := new(soap.SetParameterAttributes)
		for i, level := range levels {
			request.ParameterList = append(request.ParameterList, soap.AttributeChange{Name: paths[i], NotificationChange: true, Notification: level})
		}
		return request
	}
	collector, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer collector.Close()
	acs, url := startACS(t)
	b := newBox(t, url)
	boots := 0
	boot := func(binary string, want []int, requests ...soap.Message) {
		t.Helper()
		acs.Queue(&soap.GetParameterAttributes{ParameterNames: paths})
		acs.Queue(requests...)
		b.command = []string{binary}
		b.reboot()
		boots++
		levels := map[string]int{}
		for _, entry := range acs.Next(t).Replies[0].(*soap.GetParameterAttributesResponse).ParameterList {
			levels[entry.Name] = entry.Notification
		}
		for i, path := range paths {
			expectEqual(t, fmt.Sprint(path, " at boot ", boots), levels[path], want[i])
		}
		b.awaitLog("msg=session", boots)
	}

	port := fmt.Sprint(collector.LocalAddr().(*net.UDPAddr).Port)
	boot(program(t, "stbagent"), []int{0, 0, 0, 0}, setValues(server+"UDPLightweightNotificationPort", port), setLevels(map[int]int{0: 5, 1: 6, 2: 3, 3: 5}))
	boot(releasedProgram(t, "stbagent"), []int{0, 1, 0, 0}, setLevels(map[int]int{2: 1, 3: 0}))
	boot(program(t, "stbagent"), []int{5, 6, 1, 0})

	b.mustCLI("set", paths[0]+"=changed")
	datagram := make([]byte, 1500)
	must(t, collector.SetDeadline(time.Now().Add(waitLimit)))
	length, err := collector.Read(datagram)
	must(t, err)
	if text := string(datagram[:length]); !strings.Contains(text, paths[0]+`</Name><Value xsi:type="xs:string">changed<`) {
		t.Errorf("the notification is %s", text)
	}
}
