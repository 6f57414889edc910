package turn

import (
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"testing"
)

func TestTurnsFollowTheRulesOfTheLock(t *testing.T) {
	whole, reader, pool := Request{}, Request{Shared: true}, Request{Slots: []string{"a", "b"}}
	const granted, busy, refused = "granted", "busy", "refused"
	for name, c := range map[string]struct {
		beside, around []Request
		asks           Request
		want, wantSlot string
	}{
		"beside a writer":              {beside: []Request{whole}, asks: whole, want: busy},
		"a reader beside a writer":     {beside: []Request{whole}, asks: reader, want: busy},
		"a writer beside a reader":     {beside: []Request{reader}, asks: whole, want: busy},
		"a writer beside a slot":       {beside: []Request{pool}, asks: whole, want: busy},
		"readers":                      {beside: []Request{reader, reader}, asks: reader, want: granted},
		"the second slot":              {beside: []Request{pool}, asks: pool, want: granted, wantSlot: "b"},
		"a full pool":                  {beside: []Request{pool, pool}, asks: pool, want: busy},
		"a chain":                      {around: []Request{whole, whole}, asks: whole, want: granted},
		"a reader in a reader":         {around: []Request{whole, reader}, asks: reader, want: granted},
		"a writer in a reader":         {around: []Request{reader}, asks: whole, want: refused},
		"a slot in a slot":             {around: []Request{pool}, asks: pool, want: granted, wantSlot: "b"},
		"a slot in a slot, beside one": {beside: []Request{pool}, around: []Request{pool}, asks: pool, want: busy},
		"a slot in every slot":         {around: []Request{pool, pool}, asks: pool, want: refused},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(Variable, "")
			hold := rand.Text()
			var paths []string
			t.Cleanup(func() {
				for _, path := range paths {
					if _, err := os.Stat(path); err == nil {
						t.Errorf("%s is left", path)
					}
				}
			})
			try := func(r Request) (*Turn, error) {
				r.Hold = hold
				turn, err := Try(r)
				if turn != nil {
					t.Cleanup(turn.End)
					for _, f := range turn.files {
						paths = append(paths, f.path)
					}
				}
				return turn, err
			}
			for i, r := range slices.Concat(c.beside, c.around) {
				turn, err := try(r)
				if turn == nil {
					t.Fatal("no turn for", r, err)
				}
				if i >= len(c.beside) {
					t.Setenv(Variable, Environment([]*Turn{turn}))
				}
			}
			got, slot := busy, ""
			switch turn, err := try(c.asks); {
			case errors.Is(err, ErrWaitsForItself):
				got = refused
			case err != nil:
				t.Fatal(err)
			case turn != nil:
				got, slot = granted, turn.Slot
			}
			if got != c.want || slot != c.wantSlot {
				t.Errorf("got %s %q, want %s %q", got, slot, c.want, c.wantSlot)
			}
		})
	}
}
