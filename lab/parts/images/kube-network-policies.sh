needs=(programs/cluster)
inputs=(lib/{go,image}.sh programs)

build() {
  local programs=${built[programs/cluster]} launcher=$PWD/layer/bin/netpol
  add "$programs/bin/netpol" /opt/netpol
  (cd "$lab/programs" && go_build "$launcher" ./netpol-launcher)
  publish '{Cmd: ["/bin/netpol"]}' "networking/kube-network-policies:$(< "$programs/versions/kube-network-policies")"
}
