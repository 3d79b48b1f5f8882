package sim

import (
	"strconv"
	"strings"
	"time"
)

// The player reports the last few whole minutes.
const (
	sampleSeconds = 60
	reportSamples = 5
)

// Below implements platform.Player.
func (media) Below(object string) (rows []uint32, exists bool) {
	for i := range playerObjects {
		if rest, isBelow := strings.CutPrefix(playerObjects[i].path, object); isBelow {
			exists = true
			if len(rest) == len("1.") {
				rows = append(rows, uint32(rest[0]-'0'))
			}
		}
	}
	return rows, exists
}

// Value implements platform.Player.
func (m media) Value(object, name string) (string, bool) {
	for i := range playerObjects {
		if playerObjects[i].path != object {
			continue
		}
		for entry := range strings.SplitSeq(playerObjects[i].values, ";") {
			if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
				return m.evaluate(name, entry[len(name)+1:]), true
			}
		}
		break
	}
	return "", false
}

// evaluate expands the notation that playerObjects explains.
func (m media) evaluate(name, text string) string {
	if text == "" || strings.IndexByte("@<#~*%", text[0]) < 0 {
		return text
	}
	form, operand := text[0], text[1:]
	if form == '@' {
		return "Device.Services.STBService.1." + operand
	}
	operand, isFault := strings.CutSuffix(operand, "!")
	n, _ := strconv.ParseInt(operand, 10, 64)
	if isFault {
		n *= 1 + m.pick("faults", 0, 8)
	}
	now := m.seconds()
	countAt := func(seconds int64) int64 { return seconds * n / 3600 }
	last := now / sampleSeconds
	switch form {
	case '#':
		return strconv.FormatUint(uint64(uint32(countAt(now))), 10)
	case '<':
		age := time.Duration(max(last-n, 0)*sampleSeconds)*time.Second - m.box.Uptime()
		return m.box.Now().Add(age).UTC().Format(time.RFC3339)
	}
	list := make([]byte, 0, 64)
	for sample := max(last-reportSamples, 0); sample < last; sample++ {
		value := n
		switch form {
		case '~':
			value = countAt((sample+1)*sampleSeconds) - countAt(sample*sampleSeconds)
		case '%':
			value += m.pick(name, sample, n/10+1)
		}
		list = strconv.AppendInt(append(list, ','), value, 10)
	}
	return strings.TrimPrefix(string(list), ",")
}
