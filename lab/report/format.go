package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Printable spells out control characters and invalid bytes, so that text from
// a peer cannot move the cursor, fake a line or reorder what surrounds it.
func Printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && r != utf8.RuneError {
			out.WriteString(text[:size])
		} else {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// Count groups the digits of a number that is not negative.
func Count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}

// Seconds shows a time in the unit that suits its size.
func Seconds(seconds float64) string {
	switch {
	case seconds == 0:
		return "0 s"
	case seconds < 0.01:
		return fmt.Sprintf("%.2f ms", seconds*1000)
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", seconds*1000)
	case seconds < 59.95:
		return fmt.Sprintf("%.3g s", seconds)
	case seconds < 3599.5:
		return sixtieths(seconds, "min", "s")
	}
	return sixtieths(seconds/60, "h", "min")
}

// sixtieths shows a number of small units, of which 60 make a large one.
func sixtieths(value float64, large, small string) string {
	whole := int(math.Round(value))
	if whole%60 == 0 {
		return fmt.Sprintf("%s %s", Count(whole/60), large)
	}
	return fmt.Sprintf("%s %s %d %s", Count(whole/60), large, whole%60, small)
}

// Date shows an instant to the minute.
func Date(instant time.Time) string { return instant.UTC().Format("2006-01-02 at 15:04 UTC") }

// Rate shows a number that is not negative to three digits, or whole if it has more.
func Rate(value float64) string {
	if value >= 100 {
		return Count(int(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

// Quantity shows a count with its noun, such as "1 box" or "2,000 boxes".
func Quantity(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Count(n) + " " + many
}

// Boxes shows a number of boxes.
func Boxes(n int) string { return Quantity(n, "box", "boxes") }

// Window shows a range of delays.
func Window(minSeconds, maxSeconds float64) string {
	if maxSeconds == 0 {
		return "none"
	}
	if minSeconds == 0 {
		return "0 to " + Seconds(maxSeconds)
	}
	return Seconds(minSeconds) + " to " + Seconds(maxSeconds)
}
