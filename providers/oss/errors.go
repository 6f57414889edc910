package oss

import (
	"encoding/xml"
	"fmt"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
	"github.com/cloudlock-cli/cloudlock/providers/internal/request"
	"github.com/cloudlock-cli/cloudlock/providers/internal/setting"
)

func (s *store) explain(op request.Op, r *reply.Reply) error {
	url := s.Traits().URL
	switch r.Code() {
	case "PositionNotEqualToLength":
		return r.Conflict()
	case "ObjectNotAppendable":
		return r.Fail(lockfile.Conflict, "something that cannot be appended to has the name", "choose another lock name")
	case "RequestTimeTooSkewed":
		if op == request.Delete { // whose time is not from this machine's clock
			return reply.Failf(lockfile.Unusable, "try again", "%w (%d %s)", cause.ErrLateDelete, r.Status, r.Code())
		}
	case "NoSuchKey":
		return r.NotFound()
	case "NoSuchBucket":
		return r.Fail(lockfile.NoBucket, "the bucket "+url+" does not exist", "check its name, or create it: ossutil mb "+url)
	case "TotalQpsLimitExceeded", "MetaOperationQpsLimitExceeded", "ActiveRequestLimitExceeded", "PartitionQpsLimitted",
		"DownloadTrafficRateLimitExceeded", "UploadTrafficRateLimitExceeded":
		// These come with 503, and are spelled as OSS spells them. Any other 503
		// leaves open whether a delete was applied.
		return r.Throttled()
	case "FileImmutable":
		return r.Fail(lockfile.Unusable, "a retention policy protects the object", "locks are rewritten and deleted: use a bucket without one")
	case "PublicEndpointForbidden":
		return r.Fail(lockfile.Unusable, "the bucket cannot be used through the region's public endpoint",
			"set the endpoint to oss-"+s.region+"-internal.aliyuncs.com, or to a custom domain that is bound to the bucket")
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidSecurityToken", "SecurityTokenExpired":
		return r.Fail(lockfile.Denied, "the credentials are not accepted",
			"check accessId and accessKey, or the OSS_* variables or RAM role in use; temporary keys may have expired")
	}

	var doc struct{ Endpoint, ArgumentName string }
	_ = xml.Unmarshal(r.Body, &doc)
	switch {
	case len(doc.Endpoint) < 64 && setting.IsName(doc.Endpoint, ".-") && regionOf(doc.Endpoint) != "":
		return r.Fail(lockfile.Unusable, fmt.Sprintf("the bucket %s is served by %s", url, doc.Endpoint),
			"set the region to "+regionOf(doc.Endpoint)+", and any endpoint to match")
	case doc.ArgumentName == "Authorization":
		return r.Fail(lockfile.Unusable, "the store does not accept a signature for the region "+s.region, "set the region to the bucket's")
	case r.Says("because of bucket acl"): // which is how OSS says that no policy allows it
		return r.Denied("grant oss:GetObject, oss:PutObject and oss:DeleteObject on the lock, and for listing oss:ListObjects on the bucket")
	}
	return nil
}
