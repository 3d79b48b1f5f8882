package declared

import (
	"math/big"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// withoutHexPrefix rewrites a number such as 0x1f, as sysfs prints many, in the
// spelling of its type. A leading zero alone never means octal.
func withoutHexPrefix(t datamodel.Type, text string) string {
	number := strings.ToLower(strings.TrimSpace(text))
	digits, isHex := strings.CutPrefix(strings.TrimPrefix(number, "-"), "0x")
	switch {
	case !isHex || digits == "":
	case t.IsInteger():
		if value, ok := new(big.Int).SetString(number, 0); ok {
			return value.String()
		}
	case t == datamodel.HexBinary && number[0] != '-':
		return strings.Repeat("0", len(digits)%2) + digits
	}
	return text
}
