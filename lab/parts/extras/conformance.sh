# Upstream's conformance tests of Kubernetes and of Gateway API, and the programs of their images. A copy of
# lab/programs gives them the versions that the cluster runs, and its compiled libraries.
needs=(programs/cluster)
inputs=(lib/{go,kubernetes}.sh programs/go.{mod,sum})

build_test() { CGO_ENABLED=0 GOGC=400 go test -c -vet=off -gcflags=all=-dwarf=false -ldflags "-s -w ${*:3}" -o "$1" "$2"; }

build() {
  local kubernetes=k8s.io/kubernetes gateway=sigs.k8s.io/gateway-api/conformance
  cp "$lab"/programs/go.{mod,sum} .
  export GOFLAGS=-mod=mod
  build_test "$out/clients/e2e.test" $kubernetes/test/e2e "$(get_version_flags "$(go list -m -f '{{.Version}}' $kubernetes)")"
  go_build "$out/clients/ginkgo" github.com/onsi/ginkgo/v2/ginkgo
  go_build "$out/agnhost" $kubernetes/test/images/agnhost
  go_build "$out/nnp" $kubernetes/test/images/nonewprivs
  cp -r "$(go list -m -f '{{.Dir}}' $kubernetes)"/test/images/{agnhost/porter,kitten,nautilus} "$out/"

  # Its go.mod requires the parent module at a placeholder version.
  go mod edit -replace "${gateway%/*}=${gateway%/*}@v1.6.3"
  go get $gateway@v1.6.3
  build_test "$out/clients/gateway-conformance.test" $gateway
  go_build "$out/echo-basic" $gateway/echo-basic
  grep -rhoP 'image: registry.k8s.io/\Kgateway-api/echo-basic:\S+' "$(go list -m -f '{{.Dir}}' $gateway)"/{base,tests} |
    sort -u > "$out/echo-basic-tags"

  # The test grants the rights that this release needs.
  mkdir sample && cd sample || exit
  go_require k8s.io/sample-apiserver@v0.29.2
  go_build "$out/sample-apiserver" k8s.io/sample-apiserver
}
