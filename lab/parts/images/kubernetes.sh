# The default release: its images, etcd, its downloads, and kubectl for `lab exec`.
needs=(programs/debian programs/cluster)
inputs=(lib/image.sh lib/kubernetes.sh stand-ins/kube-proxy)

build() {
  local binaries=${built[programs/cluster]}/bin
  publish_kubernetes "$binaries"
  publish_etcd "$binaries" "$binaries/kubeadm"
  mkdir "$out/clients"
  ln "$binaries/kubectl" "$out/clients/"
}
