needs=(node-root)
inputs=(lib/{apt-repository,debian}.sh)

build() { publish_apt_suite trixie "${built[node-root]}"; }
