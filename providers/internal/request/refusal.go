package request

import (
	"net/http"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
)

// refusal classifies a reply that is not a 2xx.
func (s *Service[C]) refusal(op Op, r *reply.Reply) error {
	host := s.Transport.Endpoint.Host
	known := s.Explain(op, r)
	switch fault := lockfile.FaultOf(known); {
	case fault == lockfile.Conflict && !op.writes():
		known = nil // a read has no condition to fail
	case fault == lockfile.NotFound && op == Replace:
		known = r.Conflict() // somebody has deleted the version that was to be replaced
	}
	switch {
	case known != nil && (lockfile.FaultOf(known) == lockfile.Throttled || lockfile.FaultOf(known) == lockfile.Unknown):
		return known // no other verdict of a provider's outweighs a 5xx
	case r.Status == http.StatusNotImplemented:
		return r.Fail(lockfile.Unusable, host+" does not implement the request", "a store can lock only if it has conditional writes")
	case reply.Inconclusive(r.Status):
		return r.Fail(lockfile.Unknown, host+" failed to "+op.String(), "")
	case r.Status == http.StatusTooManyRequests:
		return r.Throttled()
	case r.Status == http.StatusProxyAuthRequired:
		return r.Fail(lockfile.Unreachable, "the proxy wants a password", "put it in HTTP_PROXY, as http://USER:PASSWORD@HOST:PORT")
	case known != nil:
		return known
	case r.Code() == "RequestTimeout": // S3 and OSS share this code and the next
		return r.Fail(lockfile.Unknown, "the store gave up waiting for the request", "check the network")
	case r.Code() == "RequestTimeTooSkewed":
		return r.Fail(lockfile.Unusable, "the request's time is more than 15 minutes from the store's", "set this machine's clock")
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden:
		return r.Denied("")
	case r.Status/100 == 3:
		return r.Fail(lockfile.Unusable, host+" redirects elsewhere", "set the endpoint and the region to the bucket's own; redirects are not followed")
	case r.Code() == "" && (r.Status == http.StatusNotFound || r.Reason() == ""):
		return r.Fail(lockfile.Unusable, host+" does not answer like "+s.Name, wrongServerHint)
	}
	return r.Fail(lockfile.Unusable, host+" refuses to "+op.String(), "")
}

const wrongServerHint = "check the vendor, the endpoint, and any proxy on the way"

// Malformed returns the error for a 2xx reply that lacks what the service always
// sends. Whatever answered may have applied a write.
func (s *Service[C]) Malformed(op Op, r *reply.Reply) error {
	fault := lockfile.Unknown
	if !op.writes() {
		fault = lockfile.Unusable
	}
	return r.Fail(fault, s.Transport.Endpoint.Host+" does not answer like "+s.Name, wrongServerHint)
}
