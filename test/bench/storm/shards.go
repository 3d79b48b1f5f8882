package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stbagent/stbagent/lab/fleet"
	"github.com/stbagent/stbagent/lab/report"
)

const shardCount = 4

// shardedRun is the result of each shard, and what stblab merge made of them.
type shardedRun struct {
	shards [shardCount]fleet.Result
	merged fleet.Result
	// serials is how many different boxes the ACS saw.
	serials int
}

func (b benchmark) runShards(ctx context.Context) (*shardedRun, error) {
	folder, err := os.MkdirTemp("", "shards")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	var run shardedRun
	files := make([]string, shardCount)
	control := filepath.Join(folder, "control")
	_, err = b.withACS(ctx, []string{"--control", control}, func(url string, _ int) error {
		startAt := time.Now().Add(b.shardsReady).Format(time.RFC3339Nano)
		running, shardsCtx := errgroup.WithContext(ctx)
		for i := range shardCount {
			files[i] = filepath.Join(folder, strconv.Itoa(i))
			running.Go(func() error {
				var printed json.RawMessage
				err := b.runJSON(shardsCtx, &printed, func(string) {}, fleetArgs(url, b.shardedDevices, []string{
					"--boot-max", b.shardedDelay.String(), "--shards", strconv.Itoa(shardCount), "--shard", strconv.Itoa(i), "--start-at", startAt,
				})...)
				if err != nil {
					return err
				}
				return errors.Join(json.Unmarshal(printed, &run.shards[i]), os.WriteFile(files[i], printed, 0o600))
			})
		}
		if err := running.Wait(); err != nil {
			return err
		}
		var boxes []json.RawMessage
		err := b.runJSON(ctx, &boxes, func(string) {}, "acs", "list", "--control", control)
		run.serials = len(boxes)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &run, b.runJSON(ctx, &run.merged, func(string) {}, append([]string{"merge"}, files...)...)
}

func (b benchmark) shards(ctx context.Context) (string, error) {
	log.Printf("%d shards", shardCount)
	run, err := b.runShards(ctx)
	if err != nil {
		return "", err
	}
	table := report.Table{Columns: []string{"Shard", "Boxes", "Boxes in", "Succeeded", "Failed", "99% in", "Began late by"}}
	add := func(name string, r *fleet.Result, late string) {
		mostIn := "not reached"
		if r.MostInSeconds != nil {
			mostIn = report.Seconds(*r.MostInSeconds)
		}
		table.Add(name, report.Count(r.Devices), report.Count(r.DevicesIn), report.Count(r.Succeeded), report.Count(r.Failed), mostIn, late)
	}
	for i := range run.shards {
		add(strconv.Itoa(i), &run.shards[i], report.Seconds(run.shards[i].Shard.LateSeconds))
	}
	add("Merged", &run.merged, "")
	return fmt.Sprintf("%s\nThe ACS lists %s.\n", table.Markdown(), report.Boxes(run.serials)), nil
}
