needs=(programs/cluster)

build() {
  local programs=${built[programs/cluster]} version archive
  version=$(< "$programs/versions/containerd")
  archive=containerd-static-${version#v}-linux-amd64.tar.gz
  mkdir -p "$out/files/github.com/containerd/containerd/releases/download/$version" && cd "$_" || exit
  tar -C "$programs" -c bin/{containerd,containerd-shim-runc-v2,ctr} | gzip -1 > "$archive"
  sha256sum "$archive" > "$archive.sha256sum"
}
