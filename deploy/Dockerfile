# From the repository's root: docker build -f deploy/Dockerfile -t shamal:local .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false \
    -ldflags "-s -w -X github.com/shamal-stream/shamal/internal/cli.release=$VERSION" \
    -o /out/shamal ./cmd/shamal
RUN mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/shamal /usr/local/bin/shamal
COPY --from=build --chown=65532:65532 /out/data /var/lib/shamal
USER 65532:65532
# It is the only writable directory, and `shamal run` looks for one in HOME and TMPDIR.
ENV SHAMAL_DATA_DIR=/var/lib/shamal HOME=/var/lib/shamal TMPDIR=/var/lib/shamal
ENTRYPOINT ["/usr/local/bin/shamal"]
CMD ["--help"]
