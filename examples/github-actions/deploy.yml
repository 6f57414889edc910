# One deployment at a time, and never an older build after a newer one.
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
    steps:
      - uses: actions/checkout@v5
      # This comes before the lock, which uses its credentials.
      # The bucket must have uniform bucket-level access.
      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: projects/123456789/locations/global/workloadIdentityPools/github/providers/acme

      # The lock is held from here to the end of the job, which is stopped if it is lost.
      - uses: cloudlock-cli/cloudlock@v1
        with:
          lock: gs://acme-locks/prod
          wait: 20m
          # Each workflow counts its own runs, so only one may give this lock a sequence.
          sequence: ${{ github.run_number }}

      - run: ./migrate.sh
      - run: ./deploy.sh
