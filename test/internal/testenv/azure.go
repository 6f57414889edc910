package testenv

import (
	"net/http"
	"testing"
)

// Snapshot takes a snapshot of an [Azure] blob, as a backup tool would.
func (b *Bucket) Snapshot(t testing.TB, key string) {
	t.Helper()
	b.call(t, http.MethodPut, b.path(key)+"?comp=snapshot", nil, nil)
}

// PutDirectory makes the blob as which an [Azure] account with a hierarchical namespace
// shows a directory.
func (b *Bucket) PutDirectory(t testing.TB, key string) {
	t.Helper()
	b.call(t, http.MethodPut, b.path(key), http.Header{"X-Ms-Blob-Type": {"BlockBlob"}, "X-Ms-Meta-Hdi_isfolder": {"true"}}, nil)
}
