# SeaweedFS, as an S3 server.

build() {
  local prefix
  prefix=$(conda_prefix seaweedfs)
  install -Dt "$out/clients" "$prefix/bin/weed"
}
