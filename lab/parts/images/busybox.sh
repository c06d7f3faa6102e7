needs=(programs/debian)
inputs=(lib/image.sh)

build() {
  add_busybox
  publish '{Cmd: ["sh"]}' library/busybox:1.37
}
