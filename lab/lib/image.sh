# shellcheck shell=bash
# Container images. A part fills the directory `layer` with these functions and ends with `publish`.
# Those that take files from Debian need the part programs/debian.

# add FILE PATH
add() { install -D "$1" "layer$2"; }

# add_debian PATH...: these files of Debian, with the libraries that they load.
add_debian() {
  local debian=${built[programs/debian]} path libraries
  mapfile -t libraries < <(chroot "$debian" ldd "$@" 2> /dev/null | grep -oP '\s\K/\S+(?= \()' | sort -u)
  for path in "$@" "${libraries[@]}"; do add "$debian$path" "$path"; done
}

# conda-forge's Go programs need the dynamic loader even when ldd says "statically linked".
add_glibc() {
  add_debian /lib/x86_64-linux-gnu/lib{c.so.6,dl.so.2,m.so.6,pthread.so.0,resolv.so.2,rt.so.1}
}

add_busybox() {
  local applet
  add "${built[programs/debian]}/usr/bin/busybox" /bin/busybox
  for applet in $(layer/bin/busybox --list); do [[ $applet == busybox ]] || ln -s busybox "layer/bin/$applet"; done
  install -dm 1777 layer/tmp
  install -d layer/{etc,root,usr/bin}
  ln -s /bin/busybox layer/usr/bin/env
  printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/false > layer/etc/passwd
  printf '%s\n' root:x:0: nobody:x:65534: > layer/etc/group
}

add_iptables() {
  local name extensions
  mapfile -t extensions < <(cd "${built[programs/debian]}" && printf '/%s\n' usr/lib/x86_64-linux-gnu/xtables/*)
  add_debian /usr/sbin/xtables-nft-multi /etc/protocols "${extensions[@]}"
  for name in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "layer/usr/sbin/$name"; done
}

# store_blob FILE MEDIA_TYPE: moves the file into the registry's storage and prints its descriptor.
store_blob() {
  local hash directory
  hash=$(openssl sha256 -r "$1" | head -c 64)
  directory=$out/blobs/sha256/${hash:0:2}/$hash
  jq -nc --arg mediaType "application/vnd.oci.image.$2" --arg digest "sha256:$hash" --argjson size "$(stat -c %s "$1")" \
    '{$mediaType, $digest, $size}'
  mkdir -p "$directory"
  mv "$1" "$directory/data"
}

# store_link DIRECTORY DIGEST
store_link() {
  mkdir -p "$out/repositories/$1"
  printf %s "$2" > "$out/repositories/$1/link"
}

# publish CONFIG REPOSITORY:TAG...: turns `layer` into an image, in the layout that the registry keeps on
# disk. CONFIG is the image's settings as a jq object. The layer is uncompressed, which spares every node
# the gunzip.
publish() {
  local layer config manifest name digest
  tar -C layer --sort=name --mtime=@0 --numeric-owner --xattrs --xattrs-include=security.capability \
    --pax-option=delete=atime,delete=ctime -cf layer.tar .
  rm -rf layer
  layer=$(store_blob layer.tar layer.v1.tar)
  jq -c '{architecture: "amd64", os: "linux", rootfs: {type: "layers", diff_ids: [.digest]},
    config: ({Env: ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]} + '"$1)}" <<< "$layer" > config.json
  config=$(store_blob config.json config.v1+json)
  jq -nc --argjson config "$config" --argjson layer "$layer" \
    '{schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json", $config, layers: [$layer]}' > manifest.json
  manifest=$(store_blob manifest.json manifest.v1+json | jq -r .digest)

  for name in "${@:2}"; do
    for digest in $(jq -r .digest <<< "$layer$config"); do store_link "${name%:*}/_layers/${digest/://}" "$digest"; done
    store_link "${name%:*}/_manifests/revisions/${manifest/://}" "$manifest"
    store_link "${name%:*}/_manifests/tags/${name#*:}/current" "$manifest"
  done
}
