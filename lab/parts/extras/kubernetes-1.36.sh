needs=(programs/debian extras/etcd-3.6)
inputs=(lib/{go,image,kubernetes}.sh stand-ins/kube-proxy)

build() {
  build_kubernetes v1.36.8 bin
  publish_kubernetes bin
  publish_etcd "${built[extras/etcd-3.6]}" bin/kubeadm
}
