# With its own suite for the apt mirror.
needs=(extras/qemu)
inputs=(lib/{apt-repository,cloud-image,debian,vm-image}.sh)

build() {
  bootstrap bookworm "$PWD/root" systemd-sysv systemd-resolved dbus udev cloud-init netplan.io openssh-server sudo \
    iproute2 iputils-ping curl openssl ca-certificates python3 kmod procps
  cp --remove-destination /etc/resolv.conf root/etc/ # systemd-resolved has replaced it with a link
  publish_apt_suite bookworm "$PWD/root"
  build_vm_image root bookworm "$out/key.gpg" debian-12
}
