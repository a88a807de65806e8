package main

import (
	"bytes"
	"path/filepath"
	"regexp"
	"testing"
)

func TestSeparableJobsMatchPeers(t *testing.T) {
	program, err := filepath.Abs("testdata/separable.py")
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range []string{"arrays", "pictures", "sound"} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			newFolder(t).tool("/usr/bin/python3", program, binary, part)
		})
	}
}

func TestFilterIsOneStageForEachPlane(t *testing.T) {
	t.Parallel()
	plan := newFolder(t).command("plan filter --median 3 --blur 2 --sharpen 1 --size 400x224 --on cpu").succeeds()
	stages := regexp.MustCompile(`(?m)^\d+\. (median|blur|sharpen|scale).*$`).FindAll(plan, -1)
	if len(stages) != 3 || !bytes.HasSuffix(stages[0], []byte(" median+blur+sharpen+scale")) {
		t.Errorf("the stages are %q", stages)
	}
}

func TestSeparableJobsRefuseBadOptions(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	for line, phrase := range map[string]string{
		"filter --blur -1":                 "sigma must be from 0 to 10000",
		"filter --blur soft":               "sigma must be from 0 to 10000",
		"filter --blur 1,2":                "one for each of the 3 axes",
		"filter --blur 1 --edge reflect":   `"mirror"`,
		"filter --blur 9000":               "depends on at most",
		"filter --sharpen 101":             "amount must be from 0 to 100",
		"filter --dtype f32":               "--dtype is for arrays",
		"scale --size 0x10":                "size must be WxH",
		"scale --size 640":                 "size must be WxH",
		"scale --size 64.5x48":             "whole numbers",
		"scale --method nearest":           `"lanczos"`,
		"resample --rate 0":                "rate must be a whole number from 1",
		"resample --rate 9999991":          "common factor",
		"resample --rate 8000 --source -1": "source must be",
	} {
		f.command("run %s", line).fails(2, phrase)
	}
}
