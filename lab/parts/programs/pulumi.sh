# Upstream's CLI and engine.
inputs=(lib/go.sh pulumi/engine)

build() {
  local version
  cd "$lab/pulumi/engine" || exit
  version=$(go list -m -f '{{.Version}}' github.com/pulumi/pulumi/pkg/v3)
  go_build "$out/pulumi" github.com/pulumi/pulumi/pkg/v3/cmd/pulumi \
    -X "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$version"
}
