#!/bin/sh
# This script locks the rest of itself, for when the lock's name is known only as it runs.
set -eu
database=$1

# The lock is released when this shell and all that it starts have ended. They are stopped
# if it is lost.
cloudlock acquire --lock "gs://acme-locks/backup-$database" --wait 10m --while-pid $$ >/dev/null

./backup.sh "$database"
