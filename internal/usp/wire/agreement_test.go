package wire_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

func compile(t *testing.T, name string) protoreflect.MessageDescriptors {
	folder := filepath.Dir(reference.USPSchema(t, name))
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{ImportPaths: []string{folder}}}
	files, err := compiler.Compile(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return files[0].Messages()
}

// generator makes random messages with Google's implementation.
type generator struct {
	*rand.Rand
	// filled holds the fields that have been given a value.
	filled map[protoreflect.FullName]bool
}

// isRead is false for the messages whose content the codec passes over.
func isRead(message protoreflect.MessageDescriptor) bool {
	unread := []protoreflect.Name{"Register", "RegisterResp", "Deregister", "DeregisterResp", "SessionContextRecord", "STOMPConnectRecord"}
	return !slices.Contains(unread, message.Name())
}

func (g generator) message(descriptor protoreflect.MessageDescriptor) *dynamicpb.Message {
	m := dynamicpb.NewMessage(descriptor)
	if !isRead(descriptor) {
		return m
	}
	fields := descriptor.Fields()
	var chosen protoreflect.FieldDescriptor
	if oneofs := descriptor.Oneofs(); oneofs.Len() > 0 {
		chosen = oneofs.Get(0).Fields().Get(g.IntN(oneofs.Get(0).Fields().Len()))
	}
	for i := range fields.Len() {
		field := fields.Get(i)
		switch {
		case field.IsMap():
			for range g.IntN(4) {
				m.Mutable(field).Map().Set(g.value(field.MapKey()).MapKey(), g.value(field.MapValue()))
			}
		case field.IsList():
			for range g.IntN(4) {
				m.Mutable(field).List().Append(g.value(field))
			}
		case field == chosen && field.Kind() == protoreflect.StringKind:
			m.Set(field, protoreflect.ValueOf("path"+g.text()))
		case field.Kind() == protoreflect.BytesKind || field.Name() == "payload_security":
			continue
		case field == chosen || field.ContainingOneof() == nil:
			m.Set(field, g.value(field))
		}
		if m.Has(field) {
			g.filled[field.FullName()] = true
		}
	}
	return m
}

func (g generator) value(field protoreflect.FieldDescriptor) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.MessageKind:
		return protoreflect.ValueOf(g.message(field.Message()))
	case protoreflect.EnumKind:
		return protoreflect.ValueOf(protoreflect.EnumNumber(g.IntN(field.Enum().Values().Len())))
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(g.IntN(2) == 1)
	case protoreflect.Fixed32Kind:
		return protoreflect.ValueOf(g.Uint32() >> g.IntN(40))
	}
	return protoreflect.ValueOf(g.text())
}

// text is often empty, and at times so long that a length takes two or three bytes.
func (g generator) text() string {
	letters := []rune("Device.09\x00\n\"é€😀")
	text := make([]rune, []int{0, 1, 5, 12, 60}[g.IntN(5)])
	for i := range text {
		text[i] = letters[g.IntN(len(letters))]
	}
	if g.IntN(200) == 0 {
		return strings.Repeat(string(text), 300)
	}
	return string(text)
}

func member(m protoreflect.Message) protoreflect.FieldDescriptor {
	return m.WhichOneof(m.Descriptor().Oneofs().Get(0))
}

func named(m protoreflect.Message, name protoreflect.Name) protoreflect.FieldDescriptor {
	return m.Descriptor().Fields().ByName(name)
}

// msg returns a message whose header fits its body, and the name of the body's type.
func (g generator) msg(descriptor protoreflect.MessageDescriptor) (*dynamicpb.Message, string) {
	m := g.message(descriptor)
	body := m.Get(named(m, "body")).Message()
	kind := member(body)
	if kind.Name() != "error" {
		kind = member(body.Get(kind).Message())
	}
	header := m.Mutable(named(m, "header")).Message()
	msgType := named(header, "msg_type")
	name := strings.ToUpper(strings.Replace(string(kind.Name()), "protocol", "proto", 1))
	header.Set(msgType, protoreflect.ValueOf(msgType.Enum().Values().ByName(protoreflect.Name(name)).Number()))
	header.Set(named(header, "msg_id"), protoreflect.ValueOf("id"+g.text()))
	return m, string(kind.Message().Name())
}

// goName returns the name that a field of the schema has in Go, in lower case.
func goName(field protoreflect.FieldDescriptor) string {
	name := string(field.Name())
	inMessage := string(field.Parent().Name()) + "." + name
	for to, from := range map[string]string{
		"path": "param_path resolved_path instantiated_obj_path supported_obj_path affected_path instantiated_path unaffected_path " +
			"ParameterError.param UpdateObject.obj_path CreateObject.obj_path ObjectCreation.obj_path ObjectDeletion.obj_path",
		"name":  "key param_name event_name SupportedCommandResult.command_name",
		"paths": "param_paths obj_paths", "code": "err_code reason_code", "message": "err_msg", "id": "msg_id", "value": "param_value",
		"objectpath": "Event.obj_path OperationComplete.obj_path", "type": "value_type command_type", "names": "key_names",
		"requestedpath": "RequestedObjectResult.req_obj_path", "requestpath": "OperationResult.req_obj_path",
		"inputargs": "input_arg_names", "outputargs": "output_arg_names", "args": "arg_names", "datamodeluri": "data_model_inst_uri",
		"agentversions": "agent_supported_protocol_versions", "controllerversions": "controller_supported_protocol_versions",
	} {
		if names := strings.Fields(from); slices.Contains(names, name) || slices.Contains(names, inMessage) {
			return to
		}
	}
	return strings.ReplaceAll(name, "_", "")
}

// protoLeaves lists the values that are set, each with its field's name.
func protoLeaves(field protoreflect.FieldDescriptor, value protoreflect.Value) (leaves []string) {
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		for field, value := range v.Range {
			leaves = append(leaves, protoLeaves(field, value)...)
		}
	case protoreflect.List:
		for i := range v.Len() {
			leaves = append(leaves, protoLeaves(field, v.Get(i))...)
		}
	case protoreflect.Map:
		for key, value := range v.Range {
			leaves = slices.Concat(leaves, protoLeaves(field.MapKey(), key.Value()), protoLeaves(field.MapValue(), value))
		}
	default:
		if v != "" && field.Name() != "msg_type" {
			leaves = append(leaves, fmt.Sprint(goName(field), "=", v))
		}
	}
	return leaves
}

// goLeaves does the same for this package's types.
func goLeaves(name string, v reflect.Value) (leaves []string) {
	switch kind := v.Kind(); {
	case v.IsZero():
	case kind == reflect.Pointer || kind == reflect.Interface:
		return goLeaves(name, v.Elem())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			leaves = append(leaves, goLeaves(strings.ToLower(v.Type().Field(i).Name), v.Field(i))...)
		}
	case kind == reflect.Slice:
		for i := range v.Len() {
			leaves = append(leaves, goLeaves(name, v.Index(i))...)
		}
	default:
		return []string{fmt.Sprint(name, "=", v.Interface())}
	}
	return leaves
}

func marshal(t *testing.T, m proto.Message) []byte {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func unmarshal(t *testing.T, descriptor protoreflect.MessageDescriptor, data []byte) *dynamicpb.Message {
	m := dynamicpb.NewMessage(descriptor)
	if err := proto.Unmarshal(data, m); err != nil {
		t.Fatal(err)
	}
	return m
}

// swapPayload replaces the payload of a record without a session context, and returns the one before.
func swapPayload(record protoreflect.Message, payload []byte) (before []byte) {
	holder := record.Mutable(named(record, "no_session_context")).Message()
	before = holder.Get(named(holder, "payload")).Bytes()
	holder.Set(named(holder, "payload"), protoreflect.ValueOf(payload))
	return before
}

// One layout serves both directions, so a round trip alone would miss two fields that have
// changed places. The test therefore also checks in which Go field each value ends up.
func TestTheCodecAgreesWithGooglesProtobuf(t *testing.T) {
	msgs := compile(t, "usp-msg-1-4.proto")
	recordType := compile(t, "usp-record-1-4.proto").ByName("Record")
	g := generator{rand.New(rand.NewPCG(369, 14)), map[protoreflect.FullName]bool{}}
	for round := range 4000 {
		record := g.message(recordType)
		record.Set(named(record, "to_id"), protoreflect.ValueOf("to"+g.text()))
		record.Set(named(record, "from_id"), protoreflect.ValueOf("from"+g.text()))
		var msg *dynamicpb.Message
		var bodyType string
		if round%10 > 0 || member(record).Name() == "no_session_context" {
			msg, bodyType = g.msg(msgs.ByName("Msg"))
			swapPayload(record, nil)
		}
		want := protoLeaves(nil, protoreflect.ValueOf(record))
		if msg != nil {
			want = append(want, protoLeaves(nil, protoreflect.ValueOf(msg))...)
			swapPayload(record, marshal(t, msg))
		}
		unknownField := protowire.AppendString(protowire.AppendTag(nil, 99, protowire.BytesType), g.text())

		decoded, err := wire.Decode(append(marshal(t, record), unknownField...))
		if err != nil {
			t.Fatalf("round %d: %v\n%v", round, err, msg)
		}
		got := goLeaves("", reflect.ValueOf(decoded))
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("round %d: decoded\n%q\nwant\n%q", round, got, want)
		}
		gotType, wantType := reflect.TypeOf(decoded.Body), strings.TrimSuffix(string(member(record).Message().Name()), "Record")
		if msg != nil {
			gotType, wantType = reflect.TypeOf(decoded.Body.(*wire.Msg).Body), bodyType
		}
		if gotType.Elem().Name() != wantType {
			t.Fatalf("round %d: a %s was decoded as %v", round, wantType, gotType)
		}

		again := unmarshal(t, recordType, wire.Encode(decoded))
		if msg != nil {
			swapPayload(record, nil)
			if got := unmarshal(t, msg.Descriptor(), swapPayload(again, nil)); !proto.Equal(got, msg) {
				t.Fatalf("round %d: encoded\n%v\nwant\n%v", round, got, msg)
			}
		}
		if !proto.Equal(again, record) {
			t.Fatalf("round %d: encoded\n%v\nwant\n%v", round, again, record)
		}
	}
	g.checkAllFilled(t, msgs)
}

func (g generator) checkAllFilled(t *testing.T, messages protoreflect.MessageDescriptors) {
	for i := range messages.Len() {
		message := messages.Get(i)
		if !isRead(message) || message.IsMapEntry() {
			continue
		}
		for j := range message.Fields().Len() {
			if name := message.Fields().Get(j).FullName(); !g.filled[name] {
				t.Errorf("no generated message had %s", name)
			}
		}
		g.checkAllFilled(t, message.Messages())
	}
}

func TestEnumerationsHaveTheSchemasNumbers(t *testing.T) {
	constants := map[protoreflect.Name]any{
		"PARAM_READ_ONLY": wire.ParamReadOnly, "PARAM_READ_WRITE": wire.ParamReadWrite, "PARAM_WRITE_ONLY": wire.ParamWriteOnly,
		"OBJ_READ_ONLY": wire.ObjectReadOnly, "OBJ_ADD_DELETE": wire.ObjectAddDelete, "OBJ_ADD_ONLY": wire.ObjectAddOnly, "OBJ_DELETE_ONLY": wire.ObjectDeleteOnly,
		"PARAM_UNKNOWN": wire.ValueUnknown, "PARAM_BASE_64": wire.ValueBase64, "PARAM_BOOLEAN": wire.ValueBoolean, "PARAM_DATE_TIME": wire.ValueDateTime,
		"PARAM_DECIMAL": wire.ValueDecimal, "PARAM_HEX_BINARY": wire.ValueHexBinary, "PARAM_INT": wire.ValueInt, "PARAM_LONG": wire.ValueLong,
		"PARAM_STRING": wire.ValueString, "PARAM_UNSIGNED_INT": wire.ValueUnsignedInt, "PARAM_UNSIGNED_LONG": wire.ValueUnsignedLong,
		"VALUE_CHANGE_UNKNOWN": wire.ValueChangeUnknown, "VALUE_CHANGE_ALLOWED": wire.ValueChangeAllowed, "VALUE_CHANGE_WILL_IGNORE": wire.ValueChangeWillIgnore,
		"CMD_UNKNOWN": wire.CommandUnknown, "CMD_SYNC": wire.CommandSync, "CMD_ASYNC": wire.CommandAsync,
	}
	enums := compile(t, "usp-msg-1-4.proto").ByName("GetSupportedDMResp").Enums()
	for i := range enums.Len() {
		for j := range enums.Get(i).Values().Len() {
			value := enums.Get(i).Values().Get(j)
			if got := constants[value.Name()]; fmt.Sprint(got) != fmt.Sprint(value.Number()) {
				t.Errorf("%s is %v, not %d", value.Name(), got, value.Number())
			}
		}
	}
}
