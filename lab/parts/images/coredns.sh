needs=(programs/cluster)
inputs=(lib/image.sh)

build() {
  local programs=${built[programs/cluster]}
  add "$programs/bin/coredns" /coredns
  setcap cap_net_bind_service=+ep layer/coredns
  publish '{Entrypoint: ["/coredns"], User: "65532:65532"}' "coredns/coredns:$(< "$programs/versions/coredns")"
}
