# Each pull request is tested in whichever of three environments is free.
name: e2e
on: pull_request
permissions:
  contents: read
  id-token: write
jobs:
  e2e:
    runs-on: ubuntu-latest
    # With these cloudlock signs in to Azure by itself, again and again if the job is long.
    env:
      AZURE_CLIENT_ID: ${{ vars.AZURE_CLIENT_ID }}
      AZURE_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}
      AZURE_STORAGE_ACCOUNT: acme
    steps:
      - uses: actions/checkout@v5

      - uses: cloudlock-cli/cloudlock@v1
        id: lock
        with:
          lock: azblob://locks/staging
          pool: red, green, blue
          wait: 30m

      - run: ./e2e.sh "$ENVIRONMENT"
        env:
          ENVIRONMENT: ${{ steps.lock.outputs.slot }}
