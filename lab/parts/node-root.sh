# What a stock Debian 13 cloud image has, and libseccomp2 for Debian's runc.
inputs=(lib/debian.sh)

build() {
  bootstrap trixie "$out" \
    systemd-sysv systemd-resolved dbus udev cloud-init netplan.io openssh-server sudo iproute2 \
    iputils-ping curl openssl ca-certificates python3 kmod procps libseccomp2
}
