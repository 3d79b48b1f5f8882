package fleet

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// runShards returns what each shard prints.
func runShards(t *testing.T, config Config, count int) []string {
	t.Helper()
	config.Shards, config.StartAt = count, time.Now().Add(time.Minute)
	printed := make([]string, count)
	var running sync.WaitGroup
	for i := range count {
		own := config
		own.Shard = i
		running.Go(func() {
			time.Sleep(time.Duration(i) * time.Second)
			result, err := Run(t.Context(), own)
			if err != nil {
				t.Error(err)
			}
			encoded, _ := json.Marshal(result)
			printed[i] = string(encoded)
		})
	}
	running.Wait()
	return printed
}

func mergeText(text ...string) (*Result, error) {
	shards, err := ReadShards(strings.NewReader(strings.Join(text, "\r\n")))
	if err != nil {
		return nil, err
	}
	return Merge(shards)
}

func TestShardsGiveWhatOneProcessGives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, server := against(t, 103, 0, 30*time.Millisecond)
		config.Agent.Jitter.BootMin, config.Agent.Jitter.BootMax = time.Second, time.Second
		got, err := mergeText(runShards(t, config, 4)...)
		if err != nil {
			t.Fatal(err)
		}
		if boxes := server.Boxes(); len(boxes) != 103 || boxes[102].Serial != "SIM00000103" {
			t.Errorf("the ACS has %d boxes", len(boxes))
		}
		want := mustRun(t, config)
		want.Shards, want.Generator, want.Started = 4, got.Generator, got.Started
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	})
}

func TestTheTimeUntilMostAreInIsExact(t *testing.T) {
	// Of 400 boxes, the 396th decides. The stragglers are all in one shard.
	var shards []*Result
	var all []time.Duration
	for i := range 2 {
		tallies := new(Tallies)
		for box := range 200 {
			tallies.LatestIn = append(tallies.LatestIn, time.Duration(box*(1+i*9))*time.Second)
		}
		all = append(all, tallies.LatestIn...)
		shards = append(shards, &Result{
			Devices: 200, DevicesIn: 200, Arrivals: []int{0}, InFlight: []int{0},
			Shard: &Shard{Index: i, Count: 2, Devices: 400, Tallies: tallies.trimmed(400)},
		})
	}
	slices.Sort(all)
	if got, err := Merge(shards); err != nil || *got.MostInSeconds != all[395].Seconds() || *got.AllInSeconds != all[399].Seconds() {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAShardThatWasStoppedEarlyIsNotBlamedOnTheACS(t *testing.T) {
	shard := func(index, in int, seconds float64) *Result {
		return &Result{
			Devices: 1, DevicesIn: in, Seconds: seconds, Arrivals: []int{0}, InFlight: []int{0},
			Shard: &Shard{Index: index, Count: 3, Devices: 3, Tallies: &Tallies{LatestIn: make([]time.Duration, in)}},
		}
	}
	got, err := Merge([]*Result{shard(0, 1, 5), shard(1, 0, 60), shard(2, 0, 20)})
	if err != nil || got.Generator.Bottleneck != "Shard 2: It was stopped after 20 s, with 1 box not yet in." {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOnlyOneWholeRunIsMerged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, _ := against(t, 6, 0, 0)
		run, later := runShards(t, config, 3), runShards(t, config, 3)
		unsharded, _ := json.Marshal(mustRun(t, config))
		for want, text := range map[string][]string{
			"missing is shard 1":     {run[0], run[2]},
			"shard 2 is there twice": {run[0], run[2], run[1], run[2]},
			"--start-at":             {run[0], run[1], later[2]},
			"a run with --shards":    {string(unsharded)},
			"it is empty":            {""},
			"--json --quiet":         {StartLine, run[0]},
			"unexpected EOF":         {run[0][:100]},
			"do not add up":          {strings.Replace(run[0], `"fine":[2`, `"fine":[1`, 1)},
		} {
			if _, err := mergeText(text...); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("want %q in %v", want, err)
			}
		}
		// Windows PowerShell redirects in this encoding.
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(run[0]))
		if _, err := ReadShards(bytes.NewReader(wide)); err != nil {
			t.Error(err)
		}
	})
}

func TestAShardThatIsNotReadyDoesNotStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, server := against(t, 4, 0, time.Second)
		config.Register, config.Shards, config.StartAt = true, 2, time.Now().Add(time.Second)
		if _, err := Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), "choose a later time") || count(t, server, "1 BOOT") != 2 {
			t.Errorf("got %v", err)
		}
	})
}
