name: cloudlock
description: Hold a lock in a bucket for the rest of the job, and stop the job if the lock is lost.
branding:
  icon: lock
  color: blue

inputs:
  lock:
    description: The lock's URL, such as gs://acme-locks/prod. Several locks in one bucket go on a line each.
    required: true
  wait:
    description: How long to wait for a busy lock, such as 20m, or forever. Without it, a busy lock fails the job.
  ttl:
    description: The lease, which is how long a dead runner blocks the lock. The default is 60s.
  timeout:
    description: Stop the job and release the lock after this long. The default is 6h, as for a job.
  slots:
    description: Let this many jobs hold the first lock at once.
  pool:
    description: Take any one of these comma-separated slots of the first lock.
  shared:
    description: With true, share the first lock with other readers.
  sequence:
    description: A number that rises with each build. The step fails if a build with a higher one has had the first lock.
  again:
    description: With true, take the lock although the sequence is outdated, as for a rollback.
  reentrant:
    description: With true, go on at once if this job holds the lock already.
  version:
    description: The release to download, such as v1.2.0, or latest. Without it, a cloudlock on PATH is used, or else the action's own release.
  job-status:
    description: Leave this out. It is how the post step learns the job's result, which a kept lock records.
    default: ${{ job.status }}

outputs:
  acquired:
    description: Whether the lock was taken, as true or false.
  reason:
    description: Why it was not, which is busy, outdated, paused or error.
  id:
    description: The holder's ID.
  slot:
    description: The slot that was taken, with slots or pool.
  fence:
    description: The fencing token, on a lock that keeps its history.

runs:
  using: node24
  main: action/main.js
  post: action/post.js
  post-if: always()
