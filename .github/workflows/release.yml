name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  release:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the release notes list the commits since the last tag
      - name: Check that the Action will download this release
        run: test "v$(jq -r .version action/package.json)" = "$GITHUB_REF_NAME"
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true # what ships gets Go's security fixes
          cache: false
      # The Dockerfile runs nothing, so arm64 needs no emulator.
      - uses: docker/setup-buildx-action@v4
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - uses: goreleaser/goreleaser-action@v7
        with:
          version: "~> 2.11.0"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
      # This comes last, so that the Action never downloads from an unfinished release.
      - name: Move the Action's major tag
        run: scripts/move-major-tag "$GITHUB_REF_NAME"
