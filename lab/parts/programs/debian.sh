# The node's root filesystem with more of Debian unpacked over it: the source of programs and
# libraries for the images.
needs=(node-root)
inputs=(lib/debian.sh lib/unpack.sh)

build() { unpack_packages "${built[node-root]}" "$out" busybox-static conntrack iptables libatomic1 nftables; }
