# The release's manifest is the module's standard definitions, joined. Its bytes differ from upstream's.

build() {
  local version=v1.6.3 module file
  module=$(go mod download -json sigs.k8s.io/gateway-api@$version | jq -er .Dir)
  mkdir -p "$out/files/github.com/kubernetes-sigs/gateway-api/releases/download/$version" && cd "$_" || exit
  for file in "$module"/config/crd/standard/*.yaml; do
    echo ---
    cat "$file"
  done > standard-install.yaml
}
