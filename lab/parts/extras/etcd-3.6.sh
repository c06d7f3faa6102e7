inputs=(lib/go.sh)

build() {
  go_require go.etcd.io/etcd/{server,etcdctl,etcdutl}/v3@v3.6.18
  go_build "$out/" tool
  mv "$out"/{server,etcd}
}
