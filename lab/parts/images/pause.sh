needs=(programs/debian)
inputs=(lib/image.sh)

build() {
  add_busybox
  publish '{Entrypoint: ["/bin/sleep", "inf"], User: "65535:65535"}' pause:3.10.{1,2}
}
