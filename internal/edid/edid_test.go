package edid

import (
	"bytes"
	"fmt"
	"math"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/platform"
)

const (
	timing1080p60 = "\x02\x3a\x80\x18\x71\x38\x2d\x40\x58\x2c\x45\x00\xa0\x5a\x00\x00\x00\x1e"
	timing1080i50 = "\x01\x1d\x80\xd0\x72\x1c\x16\x20\x10\x2c\x25\x80\xa0\x5a\x00\x00\x00\x9e"
)

// seal pads data to whole blocks and corrects their checksums.
func seal(data []byte) []byte {
	data = append(slices.Clone(data), make([]byte, -len(data)&(blockSize-1))...)
	for block := range slices.Chunk(data, blockSize) {
		block[blockSize-1] = 0
		for _, b := range block[:blockSize-1] {
			block[blockSize-1] -= b
		}
	}
	return data
}

func base(name string) []byte {
	block := make([]byte, blockSize)
	copy(block, header+"\x4c\x2d")
	copy(block[firstDescriptor:], timing1080p60+"\x00\x00\x00\xfc\x00"+name)
	return seal(block)
}

func extension(dataBlocks, timings string) []byte {
	return seal([]byte("\x02\x03" + string([]byte{byte(4 + len(dataBlocks))}) + "\x00" + dataBlocks + timings))
}

func hdmiBlock(rest string) string {
	return string([]byte{byte(0x60 | (7 + len(rest)))}) + hdmiOUI + "\x10\x00\x00\x3c" + rest
}

func television() []byte {
	return append(base("SAMSUNG\n     "), extension(
		"\x44\x90\x15\xc7\xff"+hdmiBlock("\xe0\x15\x0b\x33\x0b\x80\x40\x01\x09")+"\xe2\x0e\x61", timing1080i50)...)
}

func TestParse(t *testing.T) {
	damaged := television()
	damaged[200]++
	const baseOnly = "{SAM SAMSUNG [1920x1080p/60Hz] false {0 false} false}"
	with := func(dataBlocks string) []byte { return append(base("SAMSUNG\n"), extension(dataBlocks, "")...) }
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"television": {television(), "{SAM SAMSUNG [1920x1080p/60Hz 720(1440)x576i/50Hz 7680x4320p/60Hz 3840x2160p/30Hz 3840x2160p/60Hz " +
			"1920x1080i/50Hz] true {40 true} true}"},
		"damaged extension":       {damaged, baseOnly},
		"extension cut off":       {television()[:200], baseOnly},
		"data block past its end": {with("\x5f\x04"), baseOnly},
		"latency cut off":         {with(hdmiBlock("\x80\x15")), baseOnly},
		"latency unknown":         {with(hdmiBlock("\x80\x00\x00")), "{SAM SAMSUNG [1920x1080p/60Hz] true {0 false} false}"},
		"unprintable name":        {base("T\x00V\xff\x1b 1\n"), "{SAM TV 1 [1920x1080p/60Hz] false {0 false} false}"},
		"short":                   {base("")[:127], "shorter than one block"},
		"no header":               {make([]byte, 256), "lacks its header"},
		"bad checksum":            {append(base("")[:127], 1), "checksum is wrong"},
	} {
		display, err := Parse(c.data)
		got := fmt.Sprint(display)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, c.want) {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

func TestModesAgreeWithEDIDDecode(t *testing.T) {
	command := exec.Command(reference.Program(t, "edid-decode"))
	data := television()
	data[extensionCount] = 1
	command.Stdin = bytes.NewReader(seal(data))
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	var want []platform.VideoMode
	for _, match := range regexp.MustCompile(`(?:VIC|DTD) +\d+: +(\d+)x(\d+)(i?) +([\d.]+) Hz`).FindAllStringSubmatch(string(output), -1) {
		field := func(i int) uint16 {
			n, _ := strconv.ParseFloat(match[i], 64)
			return uint16(math.Round(n))
		}
		if mode := (platform.VideoMode{Width: field(1), Height: field(2), Rate: field(4), Interlaced: match[3] == "i"}); !slices.Contains(want, mode) {
			want = append(want, mode)
		}
	}
	if display, err := Parse(seal(data)); err != nil || !slices.Equal(display.Modes, want) {
		t.Errorf("got  %v, %v\nwant %v", display.Modes, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(television())
	f.Add(base("TV\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		// Sealed, a mutation gets past the checksums.
		for _, input := range [][]byte{data, seal(data)} {
			display, _ := Parse(input)
			if len(display.Modes) > maxModes || display.VideoLatencyMillis.Value > 500 {
				t.Errorf("out of bounds: %v", display)
			}
			if text := display.Manufacturer + display.Name; strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
				t.Errorf("unprintable: %q", text)
			}
			for i, mode := range display.Modes {
				if mode.Width == 0 || mode.Height == 0 || mode.Rate == 0 || slices.Index(display.Modes, mode) != i {
					t.Errorf("empty or repeated mode %v", mode)
				}
			}
		}
	})
}
