# One deployment at a time, across repositories and CI systems.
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
      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: projects/123456789/locations/global/workloadIdentityPools/github/providers/acme
      - name: Install cloudlock
        run: curl -fsSL https://github.com/cloudlock-cli/cloudlock/releases/latest/download/cloudlock_linux_amd64.tar.gz | sudo tar -xz -C /usr/local/bin cloudlock

      # Cancelling sends INT to the step's first process only, so exec makes that
      # cloudlock. The runner kills it 10 s later: 5 s for the job, 5 s to release.
      - name: Deploy
        run: exec cloudlock run --lock gs://acme-locks/deploy --wait 20m --grace 5s -- ./deploy.sh
