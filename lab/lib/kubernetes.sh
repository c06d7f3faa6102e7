# shellcheck shell=bash
# A release of Kubernetes: its binaries, and what dl.k8s.io and registry.k8s.io hold of it.

kubernetes_binaries=(kubeadm kubectl kubelet kube-{apiserver,controller-manager,proxy,scheduler})

# get_version_flags VERSION: the linker flags that make Kubernetes report VERSION, such as v1.37.4.
get_version_flags() {
  local minor package
  IFS=. read -r _ minor _ <<< "$1"
  for package in k8s.io/{component-base,client-go/pkg}/version; do
    echo -n " -X $package.gitVersion=$1 -X $package.gitMajor=1 -X $package.gitMinor=$minor"
  done
}

# build_kubernetes VERSION DIRECTORY. Needs lib/go.sh. The module maps its k8s.io dependencies to a
# staging directory that it does not ship, so each is replaced by its published release.
build_kubernetes() {
  local replacements
  mapfile -t replacements < <(sed -nE "s|^\s*(k8s.io/\S+) => ./staging.*|-replace=\1=\1@v0.${1#v1.}|p" \
    "$(go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@$1")")
  go mod init lab
  go mod edit "${replacements[@]}"
  local packages=("${kubernetes_binaries[@]/#/k8s.io/kubernetes/cmd/}")
  go get -tool "${packages[@]/%/@$1}"
  go_build "$2/" tool "$(get_version_flags "$1")"
}

# publish_kubernetes DIRECTORY: the downloads and images of the binaries in DIRECTORY. Needs lib/image.sh.
publish_kubernetes() {
  local version name downloads
  version=$("$1/kubeadm" version --output short)
  downloads=$out/files/dl.k8s.io/release/$version/bin/linux/amd64
  mkdir -p "$downloads"
  for name in kubeadm kubectl kubelet kube-controller-manager; do
    cp -l "$1/$name" "$downloads/"
    sha256sum < "$1/$name" | head -c 64 > "$downloads/$name.sha256"
  done

  for name in kube-{apiserver,controller-manager,scheduler}; do
    add_glibc
    add "$1/$name" "/usr/local/bin/$name"
    publish '{}' "$name:$version"
  done

  add_busybox
  add_glibc
  add_iptables
  add_debian /usr/sbin/{conntrack,nft}
  add "$1/kube-proxy" /opt/kube-proxy
  add "$lab/stand-ins/kube-proxy" /usr/local/bin/kube-proxy
  publish '{}' "kube-proxy:$version"
}

# publish_etcd DIRECTORY KUBEADM: the etcd in DIRECTORY, under its own tag and the one that KUBEADM defaults to.
publish_etcd() {
  local name version default_tag
  for name in etcd etcdctl etcdutl; do add "$1/$name" "/usr/local/bin/$name"; done
  version=$("$1/etcd" --version | sed -n 's/^etcd Version: //p')
  default_tag=$("$2" config images list --kubernetes-version "$("$2" version --output short)" | grep -o 'etcd:.*')
  publish '{Cmd: ["etcd"]}' "etcd:$version-0" "$default_tag"
}
