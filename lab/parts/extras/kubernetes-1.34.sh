# The release of the oldest stored stack.
needs=(programs/debian extras/etcd-3.6)
inputs=(lib/{image,kubernetes}.sh stand-ins/kube-proxy)

build() {
  local prefix
  prefix=$(conda_prefix kubernetes-{client,node,server}=1.34.3)
  publish_kubernetes "$prefix/bin"
  publish_etcd "${built[extras/etcd-3.6]}" "$prefix/bin/kubeadm"
}
