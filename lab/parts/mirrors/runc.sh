# Static and with seccomp, as upstream's release is. That takes cgo, so it shares nothing with programs/cluster.
inputs=(lib/go.sh)

build() {
  local version=v1.5.4 directory
  directory=$out/files/github.com/opencontainers/runc/releases/download/$version
  go_require github.com/opencontainers/runc@$version
  CGO_ENABLED=1 go build -buildvcs=false -tags seccomp,urfave_cli_no_docs,netgo,osusergo \
    -ldflags '-s -w -linkmode external -extldflags -static' -o "$directory/runc.amd64" github.com/opencontainers/runc
  cd "$directory" || exit
  sha256sum runc.amd64 > runc.sha256sum
}
