# Debian's QEMU, for the cloud's root filesystem.
needs=(cloud-root)
inputs=(lib/debian.sh lib/unpack.sh)

build() {
  local name
  unpack_packages "${built[cloud-root]}" "$out/root" qemu-system-x86 qemu-utils
  mkdir "$out/vm"
  for name in qemu-system-x86_64 qemu-img; do
    install /dev/stdin "$out/vm/$name" << END
#!/bin/sh
export LD_LIBRARY_PATH='$out/root/usr/lib/x86_64-linux-gnu' QEMU_MODULE_DIR='$out/root/usr/lib/x86_64-linux-gnu/qemu'
exec '$out/root/usr/bin/$name' "\$@"
END
  done
  mkdir "$out/vm/firmware"
  find "$out"/root/usr/share/{qemu,seabios} -maxdepth 1 -type f -exec ln -ft "$out/vm/firmware" {} +
}
