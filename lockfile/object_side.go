package lockfile

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/queue"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// A lock's side objects are named by its key and one of these, so that a policy
// which covers the lock by prefix covers them too.
const (
	sideMark        = ".cloudlock-"
	slotInfix       = sideMark + "slot-"
	queueSuffix     = sideMark + "queue"
	succeededSuffix = sideMark + "output-succeeded"
	failedSuffix    = sideMark + "output-failed"
)

// lockOfSideObject returns the key of the lock to which an object belongs, if it is a
// side object. The name alone does not tell, since a lock may have such a name.
func lockOfSideObject(key string, body []byte) (lock string, ok bool) {
	if !strings.Contains(key, sideMark) {
		return "", false
	}
	if r := record.Parse(body).Record; r != nil && r.Slot != "" {
		return strings.CutSuffix(key, slotInfix+r.Slot)
	}
	if _, isQueue := queue.Parse(body); isQueue {
		return strings.CutSuffix(key, queueSuffix)
	}
	if stored, isOutput := parseOutput(body); isOutput {
		return strings.CutSuffix(key, outputSuffix(stored.Run))
	}
	return "", false
}

// lockOfDamagedObject is lockOfSideObject for one that has a side object's name, and a body
// that no release would have written under that name.
func lockOfDamagedObject(key string, body []byte) (lock string, ok bool) {
	i := strings.LastIndex(key, sideMark)
	if _, sound := lockOfSideObject(key, body); i <= 0 || body == nil || sound {
		return "", false
	}
	v := record.Parse(body)
	switch suffix := key[i:]; {
	case strings.HasPrefix(suffix, slotInfix):
		return key[:i], v.Garbled()
	case suffix == queueSuffix, suffix == succeededSuffix, suffix == failedSuffix:
		return key[:i], v.Content == record.Unrelated && !isNewerSideObject(body)
	default:
		return "", false
	}
}

func isNewerSideObject(body []byte) bool {
	var marker struct {
		Queue  int `json:"cloudlock_queue"`
		Output int `json:"cloudlock_output"`
	}
	_ = json.NewDecoder(bytes.NewReader(body)).Decode(&marker) // zero if there is no marker
	return marker.Queue > queue.Format || marker.Output > outputFormat
}

// overgrown reports whether an object, on a store where every write adds to it, is
// well on its way to the store's limit.
func (b *bucket) overgrown(o object.Snapshot) bool {
	return b.traits.SizeLimit > 0 && o.Size > b.traits.SizeLimit/5
}

// deleteSideObject deletes a queue or an output and, if asked, a damaged one. It leaves
// anything else alone.
func (b *bucket) deleteSideObject(ctx context.Context, key string, evenDamaged bool) error {
	o := object.New(b, b.clock, key)
	err := o.Update(ctx, b.policy(storePatience), func() (object.Change, error) {
		_, ours := lockOfSideObject(key, o.Last().Body)
		_, damaged := lockOfDamagedObject(key, o.Last().Body)
		if damaged && !evenDamaged {
			b.log.Warn(b.url(key)+" is damaged, and has been left alone", "hint", "destroy the lock by force to remove it")
		}
		return object.Change{Delete: ours || damaged && evenDamaged}, nil
	})
	if !o.Answered() && FaultOf(err) == Denied {
		return nil // under a policy that covers only the lock's own key, there is none
	}
	return err
}
