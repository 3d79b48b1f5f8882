package datamodel_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	dm "github.com/stbagent/stbagent/agent/datamodel"
)

func isFull(err error) bool {
	refusal, ok := errors.AsType[*dm.Error](err)
	return ok && refusal.Reason == dm.TableFull
}

func (b *box) setPassword(t *testing.T, value string) error {
	_, err := b.Set(t.Context(), []dm.Request{{Change: dm.Change{Path: "Device.Info.Password", Value: value}}})
	return err
}

func TestStoredSizeIsBounded(t *testing.T) {
	for character, size := range map[string]int{"a": 1, "é": 2, `"`: 2, "<": 6, "\x01": 6} {
		b := newBox(t, nil)
		most := (dm.MaxStored - 100) / size
		if err := b.setPassword(t, strings.Repeat(character, most)); err != nil || len(b.flash.content) > dm.MaxStored {
			t.Fatalf("%q: %v, with a file of %d bytes", character, err, len(b.flash.content))
		}
		before := b.flash.content
		_, addErr := b.AddRow(t.Context(), "Device.User.")
		for request, err := range map[string]error{
			"value":     b.setPassword(t, strings.Repeat(character, most+100)),
			"row":       addErr,
			"attribute": b.SetAttributes(t.Context(), []dm.AttributeChange{{Path: "Device.Info.", OperatorOnly: new(true)}}),
		} {
			if !isFull(err) || !slices.Equal(before, b.flash.content) {
				t.Errorf("%q: one more %s gave %v", character, request, err)
			}
		}
	}
}

func TestOversizedStateCanShrink(t *testing.T) {
	text := func(times int) string { return strings.Repeat("a", times*dm.MaxStored) }
	b := newBox(t, fmt.Appendf(nil, `{"version":1,"model":{"values":{"Device.Info.Password":%q}}}`, text(3)))
	if err := b.setPassword(t, text(2)); err != nil {
		t.Error(err)
	}
	if err := b.setPassword(t, text(3)); !isFull(err) {
		t.Errorf("growing again gave %v", err)
	}
}

func TestDeepPathsCostNoMoreThanFlatOnes(t *testing.T) {
	b := newBox(t, nil)
	allocated := func(tail string) uint64 {
		paths := make([]string, 1000)
		for i := range paths {
			paths[i] = fmt.Sprint("Device.", i, tail)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, err := b.get(paths...); err == nil {
			t.Error("found what does not exist")
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if flat, deep := allocated(".a"), allocated(strings.Repeat(".a", 30)); deep > 2*flat {
		t.Errorf("%d bytes against %d", deep, flat)
	}
}

func TestRejectionTextIsShort(t *testing.T) {
	offender := &dm.Error{Path: strings.Repeat("a", 10_000), Detail: "read-only"}
	text := slices.Repeat(dm.Rejection{offender}, 1000).Error()
	if len(text) > 5000 || !strings.HasSuffix(text, "read-only; and 984 more") {
		t.Errorf("%d bytes: %.300s", len(text), text)
	}
}
