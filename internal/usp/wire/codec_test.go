package wire_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/stbagent/stbagent/internal/usp/wire"
)

// These build protocol buffers by hand, as strings.

func field(number protowire.Number, content string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), content))
}

func varint(number protowire.Number, value uint64) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value))
}

func addresses() string               { return field(1, "1.4") + field(2, "box") + field(3, "ctl") }
func header(kind wire.MsgType) string { return field(1, field(1, "id")+varint(2, uint64(kind))) }
func holding(msg string) string       { return addresses() + field(7, field(2, msg)) }
func request(members string) string   { return header(wire.TypeGet) + field(2, field(1, members)) }
func response(members string) string  { return header(wire.TypeGetResp) + field(2, field(2, members)) }
func get() string                     { return field(1, field(1, "Device.")) }
func record(body wire.Body) *wire.Record {
	return &wire.Record{Version: "1.4", ToID: "box", FromID: "ctl", Body: &wire.Msg{ID: "id", Body: body}}
}

type faultCase struct {
	name, data string
	code       wire.Code
	// answerable means that the fault names the request, and both endpoints.
	answerable bool
}

func faultCases() []faultCase {
	good := holding(request(get()))
	return []faultCase{
		{"text", "GET / HTTP/1.1", wire.RecordNotParsed, false},
		{"nothing", "", wire.InvalidRecordValue, false},
		{"cut short", good[:len(good)-1], wire.RecordNotParsed, false},
		{"rubbish after the payload", good + "\xff", wire.RecordNotParsed, true},
		{"a group", good + "\x7b\x7c", wire.RecordNotParsed, true},
		{"no sender", field(2, "box") + field(7, field(2, request(get()))), wire.InvalidRecordValue, false},
		{"a sender that is not UTF-8", good + field(3, "\xff"), wire.RecordNotParsed, false},
		{"no record type", addresses(), wire.InvalidRecordValue, false},
		{"two record types", good + field(9, ""), wire.InvalidRecordValue, false},
		{"two payloads", good + good, wire.InvalidRecordValue, false},
		{"unknown payload security", good + varint(4, 2), wire.InvalidRecordValue, true},
		{"TLS 1.2 payload security", good + varint(4, 1), wire.SecureSessionNotSupported, true},
		{"unknown MQTT version", addresses() + field(10, varint(1, 2)), wire.InvalidRecordValue, false},
		{"empty payload", holding(""), wire.InvalidArguments, false},
		{"no message ID", holding(field(2, field(1, get()))), wire.InvalidArguments, false},
		{"a message ID that is not UTF-8", holding(request(get()) + field(1, field(1, "\xff"))), wire.InvalidArguments, false},
		{"unknown message type", holding(header(23) + field(2, field(1, get()))), wire.InvalidArguments, true},
		{"a message type that wraps round", holding(request(get()) + field(1, varint(2, 257))), wire.InvalidArguments, true},
		{"a request without a body", holding(header(wire.TypeGet)), wire.InvalidArguments, true},
		{"a response without a body", holding(header(wire.TypeGetResp)), wire.InvalidArguments, false},
		{"a request and an error", holding(request(get()) + field(2, field(3, ""))), wire.InvalidArguments, true},
		{"two requests", holding(request(get() + field(6, ""))), wire.InvalidArguments, true},
		{"the same request twice", holding(request(get() + get())), wire.InvalidArguments, true},
		{"an unknown request", holding(request(field(12, ""))), wire.InvalidArguments, true},
		{"a path that is not UTF-8", holding(request(field(1, field(1, "\xc3")))), wire.InvalidArguments, true},
		{"a path that is a number", holding(request(field(1, varint(1, 1)))), wire.InvalidArguments, true},
		{"a path that is cut short", holding(request(field(1, "\x0a\x05a"))), wire.InvalidArguments, true},
		{"the header after a faulty body", holding(field(2, field(1, field(1, "\xff"))) + header(wire.TypeGet)), wire.InvalidArguments, true},
		{"a faulty response with a request's header", holding(header(wire.TypeGet) + field(2, field(2, ""))), wire.InvalidArguments, false},
		{"a result without a status", holding(response(field(4, field(1, field(1, "Device."))))), wire.InvalidArguments, false},
	}
}

func TestAFaultyRecordYieldsWhatItsAnswerNeeds(t *testing.T) {
	for _, c := range faultCases() {
		_, err := wire.Decode([]byte(c.data))
		fault, ok := errors.AsType[*wire.Fault](err)
		if !ok {
			t.Errorf("%s: %v", c.name, err)
			continue
		}
		answerable := fault.ToID == "box" && fault.FromID == "ctl" && fault.RequestID == "id"
		if fault.Code != c.code || answerable != c.answerable {
			t.Errorf("%s: %#v", c.name, fault)
		}
	}
}

func TestUnusualButSoundRecords(t *testing.T) {
	unknown := varint(50, 1) + field(51, "\xff") + "\xa5\x031234" + "\xa9\x0312345678"
	for name, data := range map[string]string{
		"unknown fields":              unknown + holding(unknown+request(unknown+field(1, field(1, "Device.")+unknown))),
		"a signature":                 holding(request(get())) + field(5, "\xff") + field(6, "\xff"),
		"a header that is mistaken":   holding(header(wire.TypeSetResp) + field(2, field(1, get()))),
		"a header in pieces":          holding(field(1, field(1, "id")) + field(2, field(1, get())) + field(1, varint(2, 1))),
		"a field that is given again": field(2, "other") + holding(request(get())),
	} {
		buffer := []byte(data)
		got, err := wire.Decode(buffer)
		if string(buffer) != data {
			t.Errorf("%s: the input was changed", name)
		}
		clear(buffer)
		if !reflect.DeepEqual(got, record(&wire.Get{Paths: []string{"Device."}})) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestAValueThatIsNotUTF8IsSentRepaired(t *testing.T) {
	notify := func(value string) *wire.Record {
		return record(&wire.Notify{Notification: &wire.ValueChange{Value: value}})
	}
	if got, err := wire.Decode(wire.Encode(notify("caf\xe9 €"))); !reflect.DeepEqual(got, notify("caf\ufffd €")) {
		t.Errorf("%+v, %v", got, err)
	}
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestTinyEntriesDoNotBlowUp(t *testing.T) {
	many := func(entry string) string { return string(bytes.Repeat([]byte(entry), 1<<20/len(entry))) }
	for name, c := range map[string]struct {
		msg     string
		refused bool
	}{
		"empty objects of a Set":     {request(field(4, many(field(2, "")))), true},
		"empty settings in each":     {request(field(4, many(field(2, field(2, "")+field(2, ""))))), true},
		"empty supported objects":    {response(field(2, field(1, many(field(5, ""))))), true},
		"empty paths":                {request(field(1, many(field(1, "")))), false},
		"settings with a short name": {request(field(4, field(2, many(field(2, field(1, "ID")))))), false},
		"a header in many pieces":    {many(field(1, field(1, "a"))) + request(get()), false},
	} {
		data := []byte(holding(c.msg))
		var err error
		if size := allocatedBy(func() { _, err = wire.Decode(data) }); size > 10*uint64(len(data)) {
			t.Errorf("%s: %d bytes of memory for a record of %d", name, size, len(data))
		}
		if fault, refused := errors.AsType[*wire.Fault](err); refused != c.refused || refused && fault.Code != wire.ResourcesExceeded {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func getResp(params int) *wire.Record {
	result := wire.GetResult{RequestedPath: "Device."}
	for i := range params / 10 {
		object := wire.ResolvedObject{Path: fmt.Sprintf("Device.Services.STBService.1.Table.%d.", i+1)}
		for j := range 10 {
			object.Params = append(object.Params, wire.Param{Name: fmt.Sprint("Parameter", j), Value: fmt.Sprint(i * j)})
		}
		result.Objects = append(result.Objects, object)
	}
	return record(&wire.GetResp{Results: []wire.GetResult{result}})
}

func TestALargeResponse(t *testing.T) {
	want := getResp(50_000)
	if got, err := wire.Decode(wire.Encode(want)); !reflect.DeepEqual(got, want) {
		t.Errorf("it came back changed: %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range faultCases() {
		f.Add([]byte(c.data))
	}
	f.Add([]byte(addresses() + field(12, field(1, "reason"))))
	f.Fuzz(checkDecode)
}

// FuzzDecodeBody spends all its time inside sound records, on the content of each kind of message.
func FuzzDecodeBody(f *testing.F) {
	for member := range uint8(11) {
		f.Add(true, member, []byte(field(1, "Device.")+field(4, field(1, "a")+field(2, "b"))))
		f.Add(false, member, []byte(field(1, field(1, "Device.")+field(2, field(2, field(1, ""))))))
	}
	f.Fuzz(func(t *testing.T, isRequest bool, member uint8, content []byte) {
		wrap := response
		if isRequest {
			wrap = request
		}
		checkDecode(t, []byte(holding(wrap(field(protowire.Number(member%11+1), string(content))))))
	})
}

// checkDecode demands a Fault, or a record that comes back the same from another trip.
func checkDecode(t *testing.T, data []byte) {
	before := slices.Clone(data)
	first, err := wire.Decode(data)
	if !bytes.Equal(data, before) {
		t.Fatal("the input was changed")
	}
	if err != nil {
		if fault, ok := errors.AsType[*wire.Fault](err); !ok || fault.Code == 0 || first != nil {
			t.Fatalf("%+v, %#v", first, err)
		}
		return
	}
	second, err := wire.Decode(wire.Encode(first))
	// Without its unknown fields a record is smaller, and so may take less memory.
	if fault, ok := errors.AsType[*wire.Fault](err); ok && fault.Code == wire.ResourcesExceeded {
		return
	}
	if !reflect.DeepEqual(first, second) {
		t.Fatalf("%+v became %+v, %v", first, second, err)
	}
}

func BenchmarkCodec(b *testing.B) {
	set := &wire.Set{Objects: []wire.ObjectSettings{{Path: "Device.LocalAgent.Controller.1.", Settings: []wire.Setting{{Param: "ProvisioningCode", Value: "x", Required: true}}}}}
	for name, r := range map[string]*wire.Record{"Set": record(set), "GetResp500": getResp(500), "GetResp50000": getResp(50_000)} {
		data := wire.Encode(r)
		b.Run("Encode"+name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				wire.Encode(r)
			}
		})
		b.Run("Decode"+name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if _, err := wire.Decode(data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
