# conda-forge's newest Traefik, under the default tag. Its Go module needs another that no registry serves.
needs=(programs/debian)
inputs=(lib/image.sh)

build() {
  local prefix
  prefix=$(conda_prefix traefik=3.7.1)
  add_busybox
  add_glibc
  add "$prefix/bin/traefik" /usr/local/bin/traefik
  publish '{Entrypoint: ["traefik"]}' library/traefik:v3.7.23
}
