# For scenarios that need a registry of their own, with TLS and a password. It is set up through REGISTRY_* variables.
needs=(programs/debian cloud-root)
inputs=(lib/image.sh)

build() {
  add_busybox
  add_glibc
  add "${built[cloud-root]}/usr/bin/docker-registry" /bin/registry
  echo '{version: "0.1", http: {addr: ":5000"}, storage: {filesystem: {rootdirectory: /var/lib/registry}}}' > config.yml
  add config.yml /etc/docker/registry/config.yml
  publish '{Entrypoint: ["registry"], Cmd: ["serve", "/etc/docker/registry/config.yml"]}' library/registry:2
}
