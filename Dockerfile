# GoReleaser builds this, with the binary for each platform as the context.
# BusyBox is here for cp, with which an init container hands the binary to
# another image. Time zones and CA roots are in the binary.
FROM busybox:1.37-musl
LABEL org.opencontainers.image.source=https://github.com/cloudlock-cli/cloudlock
COPY cloudlock /usr/local/bin/cloudlock
# A number, so that Kubernetes can check runAsNonRoot.
USER 65534:65534
ENTRYPOINT ["/usr/local/bin/cloudlock"]
