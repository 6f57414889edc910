# See docs/releasing.md.
version: 2
project_name: cloudlock

# GoReleaser wants its directory empty, so the hook writes beside it.
dist: dist/release

# The Action's moving tags are no releases to list changes from.
git:
  ignore_tags: [v0, v1, v2]

before:
  hooks:
    - sh scripts/release-extras dist/extras

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # The GCS client speaks JSON here; these leave out most of gRPC.
    tags: [disable_grpc_modules, grpcnotrace]
    ldflags:
      - -s -w -X github.com/cloudlock-cli/cloudlock/cmd.releaseVersion=v{{ .Version }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  # No version in the name, so that releases/latest/download/NAME is a lasting URL.
  - name_template: "{{ .ProjectName }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README*
      - cloud-lock.properties.example
      - docs
      - examples
      - src: dist/extras/man/*
        dst: man
      - src: dist/extras/completions/*
        dst: completions

checksum:
  name_template: checksums.txt

nfpms:
  - formats: [deb, rpm, apk]
    file_name_template: "{{ .ConventionalFileName }}"
    description: Run a job on one machine at a time, with a lock kept in a bucket
    homepage: https://github.com/cloudlock-cli/cloudlock
    maintainer: The cloudlock project
    section: utils
    contents:
      - src: dist/extras/man/*
        dst: /usr/share/man/man1/
      - src: dist/extras/completions/cloudlock.bash
        dst: /usr/share/bash-completion/completions/cloudlock
      - src: dist/extras/completions/cloudlock.fish
        dst: /usr/share/fish/vendor_completions.d/cloudlock.fish
      - src: dist/extras/completions/cloudlock.zsh
        dst: /usr/share/zsh/vendor-completions/_cloudlock
        packager: deb
      - src: dist/extras/completions/cloudlock.zsh
        dst: /usr/share/zsh/site-functions/_cloudlock
        packager: rpm
      - src: dist/extras/completions/cloudlock.zsh
        dst: /usr/share/zsh/site-functions/_cloudlock
        packager: apk
      - src: examples/systemd/cloudlock-cron.service
        dst: /usr/lib/systemd/system/cloudlock-cron.service
      - src: cloud-lock.properties.example
        dst: /usr/share/doc/cloudlock/cloud-lock.properties.example
      - src: examples
        dst: /usr/share/doc/cloudlock/examples
        type: tree

dockers:
  - goarch: amd64
    use: buildx
    image_templates: ["ghcr.io/cloudlock-cli/cloudlock:{{ .Version }}-amd64"]
    build_flag_templates: [--platform=linux/amd64, --provenance=false]
  - goarch: arm64
    use: buildx
    image_templates: ["ghcr.io/cloudlock-cli/cloudlock:{{ .Version }}-arm64"]
    build_flag_templates: [--platform=linux/arm64, --provenance=false]

docker_manifests:
  - name_template: "ghcr.io/cloudlock-cli/cloudlock:{{ .Version }}"
    image_templates: &images
      - "ghcr.io/cloudlock-cli/cloudlock:{{ .Version }}-amd64"
      - "ghcr.io/cloudlock-cli/cloudlock:{{ .Version }}-arm64"
  - name_template: ghcr.io/cloudlock-cli/cloudlock:latest
    image_templates: *images
    skip_push: auto # not for a pre-release

release:
  # Named here, so that a clone needs no GitHub remote.
  github:
    owner: cloudlock-cli
    name: cloudlock
  prerelease: auto
