package s3

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"strings"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
	"github.com/cloudlock-cli/cloudlock/providers/internal/request"
	"github.com/cloudlock-cli/cloudlock/providers/internal/setting"
)

const permissionsHint = "grant s3:GetObject, s3:PutObject and s3:DeleteObject on names that begin with the lock's, " +
	"and s3:ListBucket on the bucket, without which a missing object reads as denied"

func (s *store) explain(op request.Op, r *reply.Reply) error {
	switch r.Code() {
	case "PreconditionFailed", "ConditionalRequestConflict", "OperationAborted":
		return r.Conflict()
	case "UnknownError":
		return unknownError{r.Fail(lockfile.Unknown, s.service.Transport.Endpoint.Host+" failed to "+op.String(), "")}
	case "NoSuchKey":
		return r.NotFound()
	case "NoSuchBucket":
		return r.Fail(lockfile.NoBucket, "the bucket "+s.traits.URL+" does not exist", "check its name, or create it: aws s3 mb "+s.traits.URL)
	case "ThrottlingException", "KMS.ThrottlingException":
		return r.Throttled()
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken", "TokenRefreshRequired":
		return r.Fail(lockfile.Denied, "the credentials are not accepted",
			"check accessId and accessKey, or the AWS_* variables or profile in use; temporary keys may have expired")
	case "PermanentRedirect", "TemporaryRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return s.wrongRegion(r)
	case "AccessDenied":
		// A reason that names a key, a deny or an organization's policy says more than we could.
		if bare := strings.EqualFold(r.Reason(), "Access Denied"); bare || r.Says("no identity-based policy allows the s3:") {
			return r.Denied(permissionsHint)
		}
	}
	if r.Status == http.StatusPreconditionFailed {
		return r.Conflict()
	}
	return nil
}

// wrongRegion returns nil if the reply names no other region.
func (s *store) wrongRegion(r *reply.Reply) error {
	var doc struct{ Region string }
	if doc.Region = r.Header.Get("X-Amz-Bucket-Region"); doc.Region == "" {
		_ = xml.Unmarshal(r.Body, &doc)
	}
	if doc.Region == s.region || len(doc.Region) > 32 || !setting.IsName(doc.Region, "-") {
		return nil
	}
	return r.Fail(lockfile.Unusable, fmt.Sprintf("the bucket %s is in %s, not %s", s.traits.URL, doc.Region, s.region), "set the region to "+doc.Region)
}
