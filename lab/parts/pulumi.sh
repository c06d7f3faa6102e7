# bin/ is laid out as an official release is, so the engine finds its bundled plugins without a warning.
# plugins/ has those that a release would download.
needs=(programs/pulumi programs/pulumi-plugins)
inputs=(pulumi/dynamic-provider pulumi/random-provider.ts)

build() {
  local plugins=${built[programs/pulumi-plugins]}/plugins name
  mkdir "$out"/{bin,plugins}
  ln "${built[programs/pulumi]}/pulumi" "$out/bin/"
  ln "$plugins" "$out/bin/pulumi-language-nodejs"
  install "$lab/pulumi/dynamic-provider" "$out/bin/pulumi-resource-pulumi-nodejs"
  for name in kubernetes openstack; do ln "$plugins" "$out/plugins/pulumi-resource-$name"; done
  install "$lab/pulumi/random-provider.ts" "$out/plugins/random-provider.mts"
  ln -s random-provider.mts "$out/plugins/pulumi-resource-random"
}
