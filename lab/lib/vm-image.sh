# shellcheck shell=bash
# A disk for a virtual machine, with none of lab/node-image. Needs lib/debian.sh and lib/cloud-image.sh.

# build_vm_image ROOT SUITE APT_KEY NAME: adds Debian's cloud kernel to ROOT, and publishes it as the VM image NAME.
build_vm_image() {
  local directory=$out/vm/$4
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$1/usr/sbin/policy-rc.d" # start no service
  in_root "$1" apt-get update
  in_root "$1" eatmydata apt-get install --yes --no-install-recommends \
    linux-image-cloud-amd64 initramfs-tools apparmor systemd-timesyncd e2fsprogs
  in_root "$1" apt-get clean
  rm "$1/usr/sbin/policy-rc.d"
  generalize_image "$1" "$2" "$3"
  echo '/dev/vda / ext4 rw 0 1' > "$1/etc/fstab"
  mkdir -p "$directory"
  cp "$1"/boot/vmlinuz-* "$directory/kernel"
  cp "$1"/boot/initrd.img-* "$directory/initrd"
  mkfs.ext4 -q -d "$1" "$directory/disk.raw" 20G
}
