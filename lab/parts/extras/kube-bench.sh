# The CIS benchmark's checks and their runner, on the file mirror.
inputs=(lib/go.sh)

build() {
  local module=github.com/aquasecurity/kube-bench
  go_require $module@v0.17.0
  go_build kube-bench $module
  mkdir "$out/files"
  tar -c kube-bench -C "$(go list -m -f '{{.Dir}}' $module)" cfg > "$out/files/kube-bench.tar"
}
