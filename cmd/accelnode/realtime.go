package main

import (
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/spf13/pflag"

	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
)

// realtimeFlags are --realtime, --latency and --late.
type realtimeFlags struct {
	on, late bool // whether each was given
	rm.Realtime
}

func (r *realtimeFlags) define(flags *pflag.FlagSet) {
	const ownRate = "input"
	flags.Func("realtime", "keep time with the input, or with --realtime=`RATE` of its frames a second, and count late frames", func(text string) error {
		if r.on = true; strings.EqualFold(text, ownRate) {
			return nil
		}
		rate, ok := new(big.Rat).SetString(text)
		if !ok || rate.Sign() <= 0 {
			return errors.New("give a rate such as 25, 29.97 or 30000/1001")
		}
		r.Rate, _ = rate.Float64()
		return nil
	})
	flags.Lookup("realtime").NoOptDefVal = ownRate
	timeFlag(flags, &r.Latency, "latency", 0, "in real time, a frame is due this `TIME` after its own (default 100ms, or three frames if that is more)")
	flags.Func("late", "in real time, `keep|drop` the frames that miss their deadline (default keep)", func(text string) error {
		if r.late, r.Drop = true, strings.EqualFold(text, "drop"); !r.Drop && !strings.EqualFold(text, "keep") {
			return errors.New("give keep or drop")
		}
		return nil
	})
}

// request returns nil for a job with no deadlines.
func (r *realtimeFlags) request() (*rm.Realtime, error) {
	switch {
	case r.on:
		return &r.Realtime, nil
	case r.late || r.Latency != 0:
		return nil, usagef("--late and --latency need --realtime, which sets the deadlines")
	}
	return nil, nil
}

func printTimeliness(t *monitor.Timeliness) {
	if t == nil {
		return
	}
	text := fmt.Sprintf("%d of %d on time", t.Frames-t.Late, t.Frames)
	if late := t.Late - t.Dropped; late > 0 {
		text += fmt.Sprintf(", %d late by up to %.1f ms", late, 1000*t.WorstSeconds)
	}
	if t.Dropped > 0 {
		text += fmt.Sprintf(", %d dropped", t.Dropped)
	}
	note("real time at %.5g a second: %s", t.Rate, text)
}
