package config

import (
	"fmt"
	"slices"
	"strings"
)

// A key is one setting, under its three names.
type key struct {
	property, env, flag string
	// secret values are never shown.
	secret bool
}

var (
	vendorKey    = key{property: "vendor", env: "CLOUDLOCK_VENDOR", flag: "vendor"}
	bucketKey    = key{property: "bucketName", env: "CLOUDLOCK_BUCKET", flag: "bucket"}
	lockKey      = key{property: "lockFile", env: "CLOUDLOCK_LOCK", flag: "lock"}
	namespaceKey = key{property: "namespace", env: "CLOUDLOCK_NAMESPACE", flag: "namespace"}
	endpointKey  = key{property: "endpoint", env: "CLOUDLOCK_ENDPOINT", flag: "endpoint"}
	regionKey    = key{property: "region", env: "CLOUDLOCK_REGION", flag: "region"}
	// Keys have no flag, because ps would show them.
	accessIDKey  = key{property: "accessId", env: "CLOUDLOCK_ACCESS_ID", secret: true}
	accessKeyKey = key{property: "accessKey", env: "CLOUDLOCK_ACCESS_KEY", secret: true}

	ttlKey           = key{property: "ttl", env: "CLOUDLOCK_TTL", flag: "ttl"}
	waitKey          = key{property: "wait", env: "CLOUDLOCK_WAIT", flag: "wait"}
	graceKey         = key{property: "grace", env: "CLOUDLOCK_GRACE", flag: "grace"}
	stopSignalKey    = key{property: "stopSignal", env: "CLOUDLOCK_STOP_SIGNAL", flag: "stop-signal"}
	timeoutKey       = key{property: "timeout", env: "CLOUDLOCK_TIMEOUT", flag: "timeout"}
	minHoldKey       = key{property: "minHold", env: "CLOUDLOCK_MIN_HOLD", flag: "min-hold"}
	busyExitCodeKey  = key{property: "busyExitCode", env: "CLOUDLOCK_BUSY_EXIT_CODE", flag: "busy-exit-code"}
	keepKey          = key{property: "keep", env: "CLOUDLOCK_KEEP", flag: "keep"}
	leaveChildrenKey = key{property: "leaveChildren", env: "CLOUDLOCK_LEAVE_CHILDREN", flag: "leave-children"}
	verboseKey       = key{property: "verbose", env: "CLOUDLOCK_VERBOSE", flag: "verbose"}
	quietKey         = key{property: "quiet", env: "CLOUDLOCK_QUIET", flag: "quiet"}
	logFormatKey     = key{property: "logFormat", env: "CLOUDLOCK_LOG_FORMAT", flag: "log-format"}

	// A hook often holds a webhook's URL.
	onSuccessKey = key{property: "onSuccess", env: "CLOUDLOCK_ON_SUCCESS", flag: "on-success", secret: true}
	onFailureKey = key{property: "onFailure", env: "CLOUDLOCK_ON_FAILURE", flag: "on-failure", secret: true}

	keys = []key{
		vendorKey, bucketKey, lockKey, namespaceKey, endpointKey, regionKey, accessIDKey, accessKeyKey,
		ttlKey, waitKey, graceKey, stopSignalKey, timeoutKey, minHoldKey, busyExitCodeKey, keepKey, leaveChildrenKey,
		verboseKey, quietKey, logFormatKey, onSuccessKey, onFailureKey,
	}
)

// keyNamed returns the key that a property's name, in any case, stands for.
func keyNamed(property string) (key, bool) {
	i := slices.IndexFunc(keys, func(k key) bool { return strings.EqualFold(k.property, strings.TrimSpace(property)) })
	if i < 0 {
		return key{}, false
	}
	return keys[i], true
}

// Reads reports whether a variable is one of the settings.
func Reads(variable string) bool {
	return slices.ContainsFunc(keys, func(k key) bool { return k.env == variable })
}

func (k key) isHook() bool { return slices.Contains(hookKeys, k) }

// isName reports whether the value is a part of the lock's name.
func (k key) isName() bool { return k == lockKey || k == namespaceKey }

// ways lists how the setting can be given, with an example value.
func (k key) ways(example string) string {
	return fmt.Sprintf("pass --%s %s, set %s, or put %s=%s in %s", k.flag, example, k.env, k.property, example, fileName)
}
