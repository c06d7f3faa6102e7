# Nodes boot without it, so the first start does not wait for this build.
inputs=(lib/go.sh programs/go.{mod,sum})

build() {
  local version=v1.37.0 archive
  archive=crictl-$version-linux-amd64.tar.gz
  # With the versions of the cluster's programs, its libraries are compiled already.
  cp "$lab"/programs/go.{mod,sum} .
  go get sigs.k8s.io/cri-tools/cmd/crictl@$version
  go_build crictl sigs.k8s.io/cri-tools/cmd/crictl "-X sigs.k8s.io/cri-tools/pkg/version.Version=$version"
  local directory=$out/files/github.com/kubernetes-sigs/cri-tools/releases/download/$version
  mkdir -p "$directory"
  tar -c crictl | gzip -1 > "$directory/$archive"
  sha256sum < "$directory/$archive" | head -c 64 > "$directory/$archive.sha256"
}
