package sim

import (
	"strconv"
	"strings"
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
	if text == "" || strings.IndexByte("@#%", text[0]) < 0 {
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
	if form == '%' {
		return strconv.FormatInt(n+m.pick(name, m.seconds()/60, n/10+1), 10)
	}
	return strconv.FormatUint(uint64(uint32(m.seconds()*n/3600)), 10)
}
