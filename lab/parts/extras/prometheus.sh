# Debian's Prometheus 2, under the tag of upstream's 3. It has the classic pages in place of the React ones.
needs=(node-root programs/debian)
inputs=(lib/debian.sh lib/unpack.sh lib/image.sh)

build() {
  unpack_packages "${built[node-root]}" debian prometheus
  add_busybox
  add_glibc
  add debian/usr/bin/prometheus /bin/prometheus
  mkdir -p layer/usr/share/prometheus
  cp -rL debian/usr/share/prometheus/web layer/usr/share/prometheus/
  install -do 65534 -g 65534 layer/prometheus
  publish '{Entrypoint: ["/bin/prometheus"], User: "nobody", WorkingDir: "/prometheus"}' prometheus/prometheus:v3.5.0
}
