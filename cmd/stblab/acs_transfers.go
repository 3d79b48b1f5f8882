package main

import (
	"crypto/rand"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/lab/acs"
)

// transferFlags are those of both downloads and uploads.
type transferFlags struct {
	order      *acs.Order
	key, delay string
	login      digest.Credentials
}

// declareDelayedTransfer is declareTransfer for a request that has DelaySeconds.
func declareDelayedTransfer(flags *pflag.FlagSet, order *acs.Order) *transferFlags {
	t := declareTransfer(flags, order)
	flags.StringVar(&t.delay, "delay", "0", "the box begins after `D`")
	return t
}

func declareTransfer(flags *pflag.FlagSet, order *acs.Order) *transferFlags {
	t := &transferFlags{order: order}
	flags.StringVar(&t.key, "key", "", "the command `KEY`, for 'cancel' (default a random one)")
	flags.BoolVar(&order.NoWait, "no-wait", false, "end when the box has accepted the transfer")
	declareLogin(flags, &t.login, "the box logs in to the URL as `NAME`")
	return t
}

// complete fills in the defaults, and locates the place.
func (t *transferFlags) complete(place string) (url string, delay uint32, err error) {
	t.completeKey()
	if delay, err = parseSeconds(t.delay); err != nil {
		return "", 0, err
	}
	url, err = t.locate(place)
	return url, delay, err
}

func (t *transferFlags) completeKey() {
	if t.key == "" {
		t.key = rand.Text()
	}
}

// locate returns the place if that is a URL, and otherwise makes it the order's file.
func (t *transferFlags) locate(place string) (url string, err error) {
	completeLogin(&t.login)
	if strings.Contains(place, "://") {
		return place, nil
	}
	t.order.File, err = filepath.Abs(place)
	return "", err
}

func declareUpgrade(flags *pflag.FlagSet, order *acs.Order) makeRequest {
	download := declareDownload(flags, order)
	return func(image []string) (soap.Message, error) {
		return download([]string{"1 Firmware Upgrade Image", image[0]})
	}
}

func declareDownload(flags *pflag.FlagSet, order *acs.Order) makeRequest {
	t := declareDelayedTransfer(flags, order)
	target := flags.String("target", "", "the `NAME` that the file gets on the box")
	windows := flags.StringArray("window", nil, "send ScheduleDownload, with one or two windows `START-END[,MODE]` from now, such as 1h-3h,idle; MODE is any, immediately or idle")
	return func(operands []string) (soap.Message, error) {
		url, delay, err := t.complete(operands[1])
		if err != nil {
			return nil, err
		}
		if len(*windows) == 0 {
			return &soap.Download{
				CommandKey: t.key, FileType: operands[0], URL: url, Username: t.login.Username, Password: t.login.Password,
				TargetFileName: *target, DelaySeconds: delay,
			}, nil
		}
		if delay != 0 || len(*windows) > 2 {
			return nil, usagef("give one or two of --window, and no --delay beside them")
		}
		request := &soap.ScheduleDownload{
			CommandKey: t.key, FileType: operands[0], URL: url, Username: t.login.Username, Password: t.login.Password,
			TargetFileName: *target,
		}
		for _, text := range *windows {
			window, err := parseWindow(text)
			if err != nil {
				return nil, err
			}
			request.TimeWindowList = append(request.TimeWindowList, window)
		}
		return request, nil
	}
}

func parseWindow(text string) (window soap.TimeWindow, err error) {
	const boxChooses = -1
	modes := map[string]string{"": "1 At Any Time", "any": "1 At Any Time", "immediately": "2 Immediately", "idle": "3 When Idle"}
	times, mode, _ := strings.Cut(text, ",")
	start, end, hasEnd := strings.Cut(times, "-")
	window = soap.TimeWindow{WindowMode: modes[mode], MaxRetries: boxChooses}
	if !hasEnd || window.WindowMode == "" {
		return window, usagef("expected a window such as 1h-3h or 0-30m,idle, not %q", text)
	}
	if window.WindowStart, err = parseSeconds(start); err != nil {
		return window, err
	}
	window.WindowEnd, err = parseSeconds(end)
	return window, err
}

func declareUpload(flags *pflag.FlagSet, order *acs.Order) makeRequest {
	t := declareDelayedTransfer(flags, order)
	fileType := flags.String("type", "2 Vendor Log File", "the file's `TYPE`, such as '3 Vendor Configuration File 1'")
	return func(operands []string) (soap.Message, error) {
		url, delay, err := t.complete(operands[0])
		return &soap.Upload{
			CommandKey: t.key, FileType: *fileType, URL: url, Username: t.login.Username, Password: t.login.Password, DelaySeconds: delay,
		}, err
	}
}

func cancelTransfer(key []string) (soap.Message, error) {
	return &soap.CancelTransfer{CommandKey: key[0]}, nil
}
