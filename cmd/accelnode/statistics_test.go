package main

import (
	"path/filepath"
	"testing"
)

func TestStatisticsMatchPeers(t *testing.T) {
	program, err := filepath.Abs("testdata/peers_statistics.py")
	if err != nil {
		t.Fatal(err)
	}
	media, err := filepath.Abs("../../../shared/media/y4m")
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range []string{"neighbourhoods", "reductions", "scores"} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			newFolder(t).tool("/usr/bin/python3", program, part, media)
		})
	}
}
