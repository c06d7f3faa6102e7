# What `npm run bench` compares with and measures by. The provider is the one inside the lab's Pulumi plugin.
inputs=(lib/go.sh pulumi/plugins/go.mod)

build() {
  local nerdctl=github.com/containerd/nerdctl/v2/cmd/nerdctl
  ln -s "$(conda_prefix opentofu=1.11.5)/bin/tofu" "$(conda_prefix wrk)/bin/wrk" "$out/"
  ln -s "$(conda_prefix traefik=3.7.1)/bin/traefik" "$out/"
  go_require $nerdctl@v2.4.2
  go_build "$out/nerdctl" $nerdctl
  cd "$lab/pulumi/plugins" || exit
  go_build "$out/terraform-provider-openstack" github.com/terraform-provider-openstack/terraform-provider-openstack/v3
}
