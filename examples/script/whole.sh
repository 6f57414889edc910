#!/usr/bin/env -S cloudlock run --lock gs://acme-locks/backup --wait 10m -- bash
# shellcheck shell=bash
#
# However this script is started as a program, all of it runs under the lock, and it is
# stopped if the lock is lost. "bash whole.sh" skips the first line, and so the lock.
set -euo pipefail
if [[ ${CLOUDLOCK_HELD_LOCK-} != */backup ]]; then
	echo "start this script as a program, so that it takes its lock" >&2
	exit 64
fi

./backup.sh "$@"
