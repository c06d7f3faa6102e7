# The node's root filesystem with Debian's headless Chromium unpacked over it, for lab/bin/chromium.
needs=(node-root)
inputs=(lib/debian.sh lib/unpack.sh)

build() { unpack_packages "${built[node-root]}" "$out" chromium-headless-shell fonts-dejavu-core; }
