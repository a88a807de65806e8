package place

import (
	"testing"
	"testing/synctest"
)

func TestMemoryGoesByWeight(t *testing.T) {
	l := &ledger{total: 700}
	held := map[string][]*Grant{}
	for range 400 { // the light user comes first, and each round ends a job of each
		for _, u := range []User{{Name: "light", Weight: 1}, {Name: "heavy", Weight: 3}} {
			if grants := held[u.Name]; len(grants) > 0 {
				grants[0].Close()
				held[u.Name] = grants[1:]
			}
			for l.allowance(u) > 0 {
				g, err := l.reserve(t.Context(), &Grant{user: u, least: 1, want: 1})
				if err != nil {
					t.Fatal(err)
				}
				held[u.Name] = append(held[u.Name], g)
			}
		}
	}
	if light, heavy := l.holds("light"), l.holds("heavy"); light < 98 || light > 102 || heavy < 297 || heavy > 303 {
		t.Errorf("they hold %d and %d, want 100 and 300", light, heavy)
	}
}

func TestALargeJobDoesNotStarve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &ledger{total: 100}
		ask := func(user string, bytes int) chan *Grant {
			got := make(chan *Grant, 1)
			go func() {
				g, _ := l.reserve(t.Context(), &Grant{user: User{Name: user, Weight: 1}, least: bytes, want: bytes})
				got <- g
			}()
			synctest.Wait()
			return got
		}
		old := <-ask("a", 30)
		large := ask("b", 90)
		passing := <-ask("c", 30) // the old job is in the way in any case
		old.Close()
		later := ask("a", 30)
		if len(large)+len(later) > 0 {
			t.Fatal("a job went ahead too soon")
		}
		passing.Close()
		(<-large).Close()
		(<-later).Close()
	})
}
