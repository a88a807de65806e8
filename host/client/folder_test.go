package client

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// FuzzUnpack checks that no archive makes anything beside its folder.
func FuzzUnpack(f *testing.F) {
	for _, headers := range [][]tar.Header{
		{{Name: "a/", Typeflag: tar.TypeDir}, {Name: "a/b"}},
		{{Name: "../out"}},
		{{Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}, {Name: "up/out"}},
		{{Name: "out", Typeflag: tar.TypeSymlink, Linkname: "../out"}, {Name: "out"}},
	} {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		for _, h := range headers {
			if err := w.WriteHeader(&h); err != nil {
				f.Fatal(err)
			}
		}
		f.Add(archive.Bytes())
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		parent := t.TempDir()
		_ = unpack(bytes.NewReader(archive), filepath.Join(parent, "folder"))
		if files, err := os.ReadDir(parent); err != nil || len(files) != 1 {
			t.Errorf("the parent has %v: %v", files, err)
		}
	})
}
