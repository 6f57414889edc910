# One lock, held across several steps.
name: deploy
on:
  push:
    branches: [main]
permissions:
  contents: read
  id-token: write
jobs:
  deploy:
    runs-on: ubuntu-latest
    env:
      CLOUDLOCK_LOCK: gs://acme-locks/deploy
      CLOUDLOCK_GRACE: 5s # a cancelled step is killed after 10 s
    steps:
      - uses: actions/checkout@v5
      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: projects/123456789/locations/global/workloadIdentityPools/github/providers/acme
      - name: Install cloudlock
        run: curl -fsSL https://github.com/cloudlock-cli/cloudlock/releases/latest/download/cloudlock_linux_amd64.tar.gz | sudo tar -xz -C /usr/local/bin cloudlock

      # Only "run" renews the lease, so --ttl must cover any other steps in between.
      # It is also how long the lock stays taken if the runner dies.
      - name: Take the lock
        run: exec cloudlock acquire --ttl 15m --wait 20m --id-file "$RUNNER_TEMP/lock.id"

      # exec lets a cancellation reach cloudlock. A step stops if the lock is lost.
      - name: Migrate
        run: exec cloudlock run --id-file "$RUNNER_TEMP/lock.id" -- ./migrate.sh
      - name: Deploy
        run: exec cloudlock run --id-file "$RUNNER_TEMP/lock.id" -- ./deploy.sh

      # If the lock was never taken, this warns and exits 0.
      - name: Release the lock
        if: always()
        run: cloudlock release --id-file "$RUNNER_TEMP/lock.id"
