# After the cluster's programs, whose compiled k8s.io libraries it shares.
needs=(programs/cluster)
inputs=(lib/go.sh pulumi/plugins)

build() {
  cd "$lab/pulumi/plugins" || exit
  go_build "$out/plugins" .
}
