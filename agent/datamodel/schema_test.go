package datamodel_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	dm "github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

// requests takes paths below the root and their values, in turn.
func requests(pathsAndValues ...string) (list []dm.Request) {
	for i := 0; i < len(pathsAndValues); i += 2 {
		list = append(list, dm.Request{Change: dm.Change{Path: dm.RootPath + pathsAndValues[i], Value: pathsAndValues[i+1]}})
	}
	return list
}

func firstReason(err error) dm.Reason {
	if rejection, ok := errors.AsType[dm.Rejection](err); ok {
		return rejection[0].Reason
	}
	return reasonOf(err)
}

var (
	pingCount = dm.NumberSetting("Count", dm.Between(1, 9), 3)
	keepAlive = dm.DurationSetting("KeepAlive", dm.Between(-1, 3600), time.Second, time.Minute)
)

// newServers has a stored table with keys and a command, and no row yet.
func newServers() *dm.Model {
	ping := dm.Command{
		Inputs:  dm.Definitions(dm.Definition{Path: "Host", Mandatory: true}, pingCount),
		Outputs: []dm.Definition{{Path: "Summary"}},
		Async:   true,
		Run: func(_ context.Context, by dm.Caller, inputs dm.Arguments) (dm.Arguments, error) {
			return dm.Arguments{"Summary": fmt.Sprint(inputs, pingCount.In(inputs), by == dm.Owner)}, nil
		},
	}
	return dm.New(state.InMemory(), func(device *dm.Object) {
		device.StoredTable("Server", dm.TableSpec{MaxRows: 3}, func(row *dm.Object, _ uint32) {
			row.Alias()
			row.FunctionalKey("Host", "Port")
			row.Setting("Host", dm.Spec{}, "", nil)
			row.Setting("Port", dm.Spec{}, "", nil)
			row.Settings(nil, keepAlive)
			row.Command("Ping", ping)
		})
	})
}

func addServers(t *testing.T, m *dm.Model, count int) {
	t.Helper()
	for range count {
		if _, err := m.AddRow(t.Context(), "Device.Server."); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSchemaOfAnEmptyTable(t *testing.T) {
	nodes, err := newServers().Schema(t.Context(), "Device.Server.")
	var got []string
	for _, node := range nodes {
		got = append(got, strings.TrimPrefix(node.Path, "Device.Server"))
	}
	if want := ". .{i}. .{i}.Alias .{i}.Host .{i}.Port .{i}.KeepAlive .{i}.Ping()"; err != nil || strings.Join(got, " ") != want {
		t.Fatalf("got %v, %v", got, err)
	}
	table, row, column, command := nodes[0], nodes[1], nodes[5], nodes[6]
	if table.Kind != dm.TableKind || !table.Writable || row.Kind != dm.RowKind || fmt.Sprint(row.Keys) != "[{[Alias] false} {[Host Port] true}]" {
		t.Errorf("table %+v, row %+v", table, row)
	}
	if column.Type != dm.Int || !column.Writable || command.Kind != dm.CommandKind || !command.Command.Async || len(command.Command.Inputs) != 2 {
		t.Errorf("column %+v, command %+v", column, command)
	}
}

func TestSchemaReadsNoSource(t *testing.T) {
	b := newBox(t, nil)
	b.readErr = errors.New("unplugged")
	nodes, err := b.Schema(t.Context(), "Device.Info.Free", "Device.Port.{i}.Name", "Device.Port.7.Name")
	if err != nil || len(nodes) != 3 || b.reads != 0 || nodes[1].NeedsRow != "" || nodes[2].NeedsRow != "Device.Port.7." {
		t.Errorf("%+v, %v, after %d readings", nodes, err, b.reads)
	}
	if _, err := b.Schema(t.Context(), "Device.Port.{i}.Colour"); reasonOf(err) != dm.UnknownPath {
		t.Errorf("an unknown column gave %v", err)
	}
	for path, want := range map[string]bool{"Device.Info.Password": true, "Device.Info.Pasword": true, "Device.User.9.Name": false} {
		if b.HasSecret(t.Context(), path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestKeysStayUnique(t *testing.T) {
	m := newServers()
	addServers(t, m, 3)
	for _, c := range []struct {
		set  []string
		want dm.Reason
	}{
		{[]string{"Server.1.KeepAlive", "5"}, 0}, // New rows share a key until one of its columns is written.
		{[]string{"Server.1.Host", "a", "Server.1.Port", "11"}, 0},
		{[]string{"Server.2.Host", "a1", "Server.2.Port", "1"}, 0},
		{[]string{"Server.3.Host", "a"}, 0},
		{[]string{"Server.3.Port", "11"}, dm.DuplicateKey},
		{[]string{"Server.3.Port", "11", "Server.1.Port", ""}, 0},
		{[]string{"Server.1.Alias", "x", "Server.2.Alias", "x"}, dm.DuplicateKey},
		{[]string{"Server.1.Alias", "x", "Server.2.Alias", "cpe-2"}, 0},
		{[]string{"Server.2.Alias", "x"}, dm.DuplicateKey},
		{[]string{"Server.2.Alias", "cpe-4"}, dm.BadValue},
		{[]string{"Server.2.Alias", ""}, dm.BadValue},
	} {
		if _, err := m.Set(t.Context(), requests(c.set...)); firstReason(err) != c.want {
			t.Errorf("%v: %v", c.set, err)
		}
	}
}

func TestSettingsReadAsTheyAreDeclared(t *testing.T) {
	m := newServers()
	addServers(t, m, 2)
	before := m.Snapshot("Device.Server.2.")
	if _, err := m.Set(t.Context(), requests("Server.2.KeepAlive", " 007")); err != nil {
		t.Fatal(err)
	}
	rows := m.Snapshot(dm.RootPath).Rows("Server.")
	pending := dm.After([]dm.Change{{Path: "KeepAlive", Value: "-1"}}, rows[1])
	if got := fmt.Sprint(keepAlive.In(before), keepAlive.In(rows[0]), keepAlive.In(rows[1]), keepAlive.In(pending)); got != "1m0s 1m0s 7s -1s" {
		t.Error(got)
	}
}

func TestCommands(t *testing.T) {
	const path = "Device.Server.1.Ping()"
	m := newServers()
	addServers(t, m, 1)
	call, err := m.As(dm.Owner).Prepare(t.Context(), path, dm.Arguments{"Host": "a", "Unknown": "b"})
	if err != nil || !call.Async() {
		t.Fatal(call, err)
	}
	if outputs, err := call.Run(t.Context()); err != nil || !maps.Equal(outputs, dm.Arguments{"Summary": "map[Count:3 Host:a] 3 true"}) {
		t.Error(outputs, err)
	}
	for _, c := range []struct {
		by     dm.Caller
		path   string
		inputs dm.Arguments
		want   dm.Reason
	}{
		{dm.Owner, path, nil, dm.BadRequest},
		{dm.Owner, path, dm.Arguments{"Host": "a", "Count": "10"}, dm.BadValue},
		{dm.ControlGroup, path, dm.Arguments{"Host": "a"}, dm.Denied},
		{dm.Owner, "Device.Server.2.Ping()", nil, dm.UnknownPath},
		{dm.Owner, "Device.Server.1.", nil, dm.UnknownPath},
		{dm.Owner, "Device.Server.1.Host", nil, dm.UnknownPath},
	} {
		if _, err := m.As(c.by).Prepare(t.Context(), c.path, c.inputs); firstReason(err) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if found := m.Resolve(t.Context(), "Device.Server.*.Ping()"); len(found) != 1 || found[0] != path {
		t.Errorf("resolved to %v", found)
	}
}

func TestCommandsAreNoParameters(t *testing.T) {
	m := newServers()
	addServers(t, m, 1)
	if names, err := m.Names(t.Context(), "", false); err != nil || strings.Contains(fmt.Sprint(names), "Ping") {
		t.Errorf("%v, %v", names, err)
	}
	_, setErr := m.Set(t.Context(), requests("Server.1.Ping()", ""))
	getErr := m.Get(t.Context(), []string{"Device.Server.1.Ping()"}, func(*dm.Param) {})
	if firstReason(setErr) != dm.UnknownPath || firstReason(getErr) != dm.UnknownPath {
		t.Errorf("%v; %v", setErr, getErr)
	}
}
