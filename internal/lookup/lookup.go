// Package lookup is what a provider's look-up of credentials has to tell the
// code above it. A look-up runs apart from requests, and can outlast several.
package lookup

import "errors"

// ErrPending is wrapped by the error of a request that timed out while the
// first look-up, such as a slow credential helper, was still running. Nothing
// was sent. The look-up has a time limit of its own, after which no error wraps
// this one, so the request deserves another try whatever the caller's patience.
var ErrPending = errors.New("their source has not answered yet")
