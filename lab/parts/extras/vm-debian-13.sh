needs=(node-root mirrors/apt extras/qemu)
inputs=(lib/{cloud-image,debian,vm-image}.sh)

build() {
  cp -a "${built[node-root]}" root
  build_vm_image root trixie "${built[mirrors/apt]}/key.gpg" debian-13
}
