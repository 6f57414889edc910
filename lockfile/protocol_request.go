package lockfile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// settle checks the requests, and returns them with the options that all share.
func settle(requests []Request, kind record.Kind) ([]Request, error) {
	if len(requests) == 0 || slices.ContainsFunc(requests, func(r Request) bool { return r.Lock == nil }) {
		return nil, invalid("no lock is given")
	}
	common, err := commonOptions(requests)
	if err != nil {
		return nil, err
	}
	requests = slices.Clone(requests)
	first := requests[0].Lock
	for i := range requests {
		lock, o := requests[i].Lock, &requests[i].Options
		o.TTL, o.Wait, o.Grace = common.TTL, common.Wait, common.Grace
		o.Command, o.Labels, o.ID = common.Command, common.Labels, common.ID
		if o.OnWait == nil {
			o.OnWait = common.OnWait
		}
		switch {
		case lock.bucket.traits.URL != first.bucket.traits.URL:
			return nil, invalid("%s and %s: locks that are taken together must be in one bucket", first.URL(), lock.URL())
		case slices.ContainsFunc(requests[:i], func(r Request) bool { return r.Lock.key == lock.key }):
			return nil, invalid("%s: it is named twice", lock.URL())
		}
		if err := o.check(kind); err != nil {
			return nil, err
		}
	}
	isStandby := func(r Request) bool { return r.Options.standsBy() }
	if slices.ContainsFunc(requests, isStandby) && len(slices.DeleteFunc(slices.Clone(requests), Request.hasPeriodOrKey)) < len(requests)-1 {
		return nil, invalid("to catch up or retry, only one of the locks may have a schedule or a key")
	}
	return requests, nil
}

// commonOptions gathers the options that describe the caller, and not one of its locks.
func commonOptions(requests []Request) (RunOptions, error) {
	var common RunOptions
	for _, r := range requests {
		o := r.Options
		if common.OnWait == nil {
			common.OnWait = o.OnWait
		}
		if len(common.Labels) == 0 {
			common.Labels = o.Labels
		}
		if len(o.Labels) > 0 && !maps.Equal(o.Labels, common.Labels) {
			return common, disagreement("Labels")
		}
		err := cmp.Or(
			agree("TTL", &common.TTL, o.TTL), agree("Wait", &common.Wait, o.Wait), agree("Grace", &common.Grace, o.Grace),
			agree("Command", &common.Command, o.Command), agree("ID", &common.ID, o.ID),
		)
		if err != nil {
			return common, err
		}
	}
	return common, nil
}

// agree takes a request's value for the common one, unless an earlier request gave another.
func agree[T comparable](option string, common *T, given T) error {
	*common = cmp.Or(*common, given)
	if cmp.Or(given, *common) != *common {
		return disagreement(option)
	}
	return nil
}

func disagreement(option string) error {
	return invalid("two requests disagree on %s, which is the same for all the locks: give it once", option)
}
