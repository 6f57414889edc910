# A deployment that rolls back after a failure, but never without the lock.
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
    timeout-minutes: 55
    steps:
      - uses: actions/checkout@v5
      # cloudlock cannot renew these keys, so they must outlast timeout-minutes.
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          aws-region: eu-central-1
          role-to-assume: arn:aws:iam::123456789012:role/deploy
          role-duration-seconds: 3600

      - uses: cloudlock-cli/cloudlock@v1
        id: lock
        with:
          lock: s3://acme-locks/prod
          wait: 20m
          sequence: ${{ github.run_number }}

      - run: ./migrate.sh
      - run: ./deploy.sh

      # failure() is also true if the lock was busy or this build outdated, and another
      # job may be deploying then. If the lock has been lost, this step does not start.
      - run: ./rollback.sh
        if: failure() && steps.lock.outputs.acquired == 'true'

      # This needs no lock, so it runs even if that was lost.
      - run: curl --fail --data "the deployment failed" "$CHAT_URL"
        if: failure()
        env:
          CLOUDLOCK_UNGUARDED: true
          CHAT_URL: ${{ secrets.CHAT_URL }}
