package gcs

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/compute/metadata"
	"cloud.google.com/go/storage"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/credential"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
)

const credentialsHint = "set GOOGLE_APPLICATION_CREDENTIALS to a credentials file, run `gcloud auth application-default login`, or give the machine or pod a service account"

// defaultCredentials runs the whole chain for each token, so that it sees files
// that have been rotated. If the file has gone, as after a git clean in a CI job,
// what was last read from it serves.
func defaultCredentials(log *slog.Logger, client *http.Client) *credential.Cache[string] {
	var lastRead atomic.Pointer[[]byte]
	return credential.NewCache(log, func(ctx context.Context) (string, time.Time, error) {
		options := &credentials.DetectOptions{
			// Impersonation needs the wider scope.
			Scopes:              []string{storage.ScopeReadWrite, "https://www.googleapis.com/auth/cloud-platform"},
			Client:              client,
			Logger:              slog.New(slog.DiscardHandler),
			DisableAsyncRefresh: true,
		}
		found, err := credentials.DetectDefault(options)
		if text := lastRead.Load(); errors.Is(err, fs.ErrNotExist) && text != nil {
			options.CredentialsJSON = *text //nolint:staticcheck // The SDK itself has read and accepted this text.
			found, err = credentials.DetectDefault(options)
		}
		if err != nil {
			return "", time.Time{}, detectionError(err)
		}
		if text := found.JSON(); len(text) > 0 {
			lastRead.Store(&text)
		}
		token, err := found.Token(ctx)
		if _, ok := errors.AsType[metadata.NotDefinedError](err); ok {
			err = credential.ErrNoSource // the machine has no service account
		} else if refusal, ok := errors.AsType[*metadata.Error](err); ok {
			err = credential.StatusError{Status: refusal.Code, Message: refusal.Message}
		}
		if err != nil {
			return "", time.Time{}, err
		}
		return token.Value, token.Expiry, nil
	}, credentialsHint)
}

func detectionError(err error) error {
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return err
	}
	if strings.Contains(err.Error(), "could not find default credentials") {
		return credential.ErrNoSource
	}
	return reply.Failf(lockfile.NoCredentials, credentialsHint, "cannot get credentials: the credentials file is not one of Google's")
}
