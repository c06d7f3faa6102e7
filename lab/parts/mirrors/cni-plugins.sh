needs=(programs/cluster)

build() {
  local programs=${built[programs/cluster]} version archive
  version=$(< "$programs/versions/plugins")
  archive=cni-plugins-linux-amd64-$version.tgz
  mkdir -p "$out/files/github.com/containernetworking/plugins/releases/download/$version" && cd "$_" || exit
  tar -C "$programs/bin" -c ./{bandwidth,bridge,host-local,loopback,portmap,ptp} | gzip -1 > "$archive"
  sha256sum "$archive" > "$archive.sha256"
}
