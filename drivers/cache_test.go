package drivers

import (
	"os"
	"testing"
)

func TestAnotherUsersCodeIsNotTakenFromTheCache(t *testing.T) {
	t.Setenv("ACCELNODE_CACHE", t.TempDir())
	const cache Cache = "code"
	cache.Put("key", []byte("value"))
	if value, ok := cache.Get("key"); !ok || string(value) != "value" {
		t.Fatalf("got %q, %v", value, ok)
	}
	if err := os.Chown(cache.path("key"), os.Geteuid()+1, -1); err != nil && testing.Short() {
		t.Skip("only root can give a file away")
	} else if err != nil {
		t.Fatalf("%v; run the tests as root, or with -short", err)
	}
	if _, ok := cache.Get("key"); ok {
		t.Error("the entry was taken")
	}
}
