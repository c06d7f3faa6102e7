# shellcheck shell=bash
# Programs from Go modules.

# go_build OUTPUT PACKAGE [LINKER_FLAG...]: a static, stripped program from the module in this directory.
# Leaving out debug data and collecting garbage less often both shorten the build.
go_build() {
  CGO_ENABLED=0 GOGC=400 go build -buildvcs=false -gcflags=all=-dwarf=false -ldflags "-s -w ${*:3}" -o "$1" "$2"
}

# go_require PACKAGE@VERSION...: makes this directory a module that needs these programs. Unlike
# `go install`, that also works for modules with `replace` lines.
go_require() {
  go mod init lab
  go get -tool "$@"
}
