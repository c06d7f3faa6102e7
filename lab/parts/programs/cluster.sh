# The Go programs of a cluster. They share the module in lab/programs and one call of the compiler, so each
# library compiles once. versions/ has the version of each module, under the last element of its path.
inputs=(lib/go.sh lib/kubernetes.sh programs/go.{mod,sum})

build() {
  local path version flags containerd=github.com/containerd/containerd/v2
  cp "$lab"/programs/go.{mod,sum} .
  mkdir "$out"/{bin,versions}
  while read -r path version; do
    path=${path%/v[0-9]}
    echo "$version" > "$out/versions/${path##*/}"
  done < <(go list -f '{{.Module.Path}} {{.Module.Version}}' tool)
  flags=("$(get_version_flags "$(< "$out/versions/kubernetes")")"
    -X "$containerd/version.Version=$(< "$out/versions/containerd")"
    -X "github.com/containernetworking/plugins/pkg/utils/buildversion.BuildVersion=$(< "$out/versions/plugins")")
  go_build "$out/bin/" tool "${flags[@]}"
  mv "$out"/bin/{server,etcd}
  mv "$out"/bin/{standard,netpol}

  # containerd 2.3 uses names that cri-api 0.37 has dropped. Every other library is compiled already.
  go mod edit -replace k8s.io/cri-api=k8s.io/cri-api@v0.36.8
  GOFLAGS=-mod=mod go_build "$out/bin/" $containerd/cmd/containerd "${flags[@]}"
}
