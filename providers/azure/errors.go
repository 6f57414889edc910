package azure

import (
	"fmt"
	"strings"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
	"github.com/cloudlock-cli/cloudlock/providers/internal/request"
)

const directoryHint = "choose another lock name: with a hierarchical namespace, a and a/b cannot both be locks"

func (s *store) explain(_ request.Op, r *reply.Reply) error {
	code := r.Code()
	switch code {
	case "BlobAlreadyExists", "ConditionNotMet":
		return r.Conflict()
	case "BlobNotFound":
		return r.NotFound()
	case "ContainerNotFound", "ContainerBeingDeleted":
		hint := "check its name, or create it: az storage container create --name " + s.container
		if stripped := strings.ReplaceAll(s.container, "-", ""); stripped != s.container {
			hint += fmt.Sprintf("; the Java cloud-lock library strips hyphens, so its container is %q", stripped)
		}
		return r.Fail(lockfile.NoBucket, fmt.Sprintf("the container %q does not exist at %s", s.container, s.account.url), hint)
	case "InvalidResourceName", "OutOfRangeInput":
		return r.Fail(lockfile.Unusable, "the name of the container or the lock is not valid",
			"a container's name is 3 to 63 lower-case letters, digits and single hyphens")
	case "BlobImmutableDueToPolicy", "BlobImmutableDueToLegalHold":
		return r.Fail(lockfile.Unusable, "an immutability policy or a legal hold protects the blob",
			"locks are rewritten and deleted: use a container without either")
	case "DirectoryIsNotEmpty", "PathConflict":
		return r.Fail(lockfile.Unusable, "the name is that of a directory, or leads through a file", directoryHint)
	case "SnapshotsPresent":
		return r.Fail(lockfile.Unusable, "the blob has snapshots",
			"delete them, and leave the container out of whatever takes them: az storage blob delete --delete-snapshots only")
	case "KeyBasedAuthenticationNotPermitted":
		return r.Fail(lockfile.Denied, "the account does not allow its keys to be used",
			"remove the key or SAS, and grant your identity the Storage Blob Data Contributor role")
	case "AuthenticationFailed", "InvalidAuthenticationInfo", "NoAuthenticationInformation":
		return r.Fail(lockfile.Denied, "the credentials are not accepted by "+s.account.url.Host, s.authenticationHint())
	case "AuthorizationPermissionMismatch":
		if s.account.sas != "" {
			return r.Denied("the SAS needs the permissions sp=rwdl")
		}
		return r.Denied("grant the Storage Blob Data Contributor role on the container; Owner and Contributor do not include it")
	case "AuthorizationFailure":
		hint := "check that the account's firewall admits this machine"
		if s.account.key != "" { // Azurite has this code for a wrong key
			hint += "; " + s.authenticationHint()
		}
		return r.Denied(hint)
	}
	if strings.HasPrefix(code, "Lease") {
		return r.Fail(lockfile.Unusable, "another program holds a blob lease on the object",
			"choose another lock name, or break the lease: az storage blob lease break")
	}
	return nil
}

func (s *store) authenticationHint() string {
	switch {
	case s.account.key != "":
		return "check the account's name, " + s.account.keySetting + ", and this machine's clock"
	case s.account.sas != "":
		return "check that the SAS is whole, is for this account and has not expired"
	}
	return "check that the identity is in the storage account's tenant (AZURE_TENANT_ID)"
}
