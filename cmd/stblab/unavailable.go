//go:build !linux && !darwin

package main

import (
	"context"
	"errors"
	"io"
)

// These commands use the agent's own code, which makes the system calls of Unix.
var errNeedsLinux = errors.New("this command needs Linux or macOS; run stblab for Linux in a virtual machine, a container or WSL")

func runFleet(context.Context, []string, io.Writer, io.Writer) error { return errNeedsLinux }

func runPlan(context.Context, []string, io.Writer, io.Writer) error { return errNeedsLinux }

func runMerge(context.Context, []string, io.Writer, io.Writer) error { return errNeedsLinux }

func runTune(context.Context, []string, io.Writer, io.Writer) error { return errNeedsLinux }
