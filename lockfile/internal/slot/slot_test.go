package slot

import (
	"slices"
	"testing"
)

func TestWhoCompetes(t *testing.T) {
	whole, reader, four := Want{}, Want{Shared: true}, Want{Count: 4}
	pool := func(names ...string) Want { return Want{Pool: names} }
	for _, c := range []struct {
		a, b Want
		want bool
	}{
		{whole, whole, true},
		{whole, reader, true},
		{whole, pool("red"), true},
		{reader, four, false},
		{four, Want{Count: 1}, true},
		{four, pool("4"), true},
		{four, pool("5", "04"), false},
		{pool("red", "blue"), pool("blue"), true},
		{pool("red"), pool("blue"), false},
	} {
		if c.a.Competes(c.b) != c.want || c.b.Competes(c.a) != c.want {
			t.Errorf("%+v and %+v: want %v both ways", c.a, c.b, c.want)
		}
	}
}

// An exclusive caller waits only for the slots that are listed.
func TestAListOnlyGrowsAndNamesEachSlotOnce(t *testing.T) {
	var list *List
	for _, c := range []struct {
		taken string
		want  Want
		count int
	}{
		{"red", Want{Pool: []string{"red", "2"}}, 2},
		{"3", Want{Count: 3}, 4},
		{"1", Want{Count: 1}, 4},
		{"~1", Want{Shared: true}, 8},
		{"~5", Want{Shared: true}, 20},
		{"~2", Want{Shared: true}, 20},
	} {
		before := list.Names()
		next, fits := list.With(c.taken, c.want)
		missing := slices.ContainsFunc(append(before, c.taken), func(name string) bool { return !next.Has(name) })
		if !fits || missing || !next.Valid() || len(next.Names()) != c.count {
			t.Fatalf("after %s the list is %v; want %d slots, with it and %v", c.taken, next.Names(), c.count, before)
		}
		list = next
	}
}
