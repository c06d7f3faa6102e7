# The host's Node.js under the tag of upstream's Alpine image, with glibc. conda-forge has no current release.
needs=(programs/debian)
inputs=(lib/image.sh)

build() {
  local node library
  node=$(if command -v node > /dev/null && [[ $(node --version) == v26.* ]]; then command -v node; else
    echo "$(conda_prefix nodejs=26)/bin/node"
  fi)
  add_busybox
  add_glibc
  add "$node" /usr/local/bin/node
  # conda-forge's build finds its libraries beside itself; any other uses Debian's.
  add_debian /usr/lib/x86_64-linux-gnu/lib{stdc++.so.6,gcc_s.so.1,atomic.so.1}
  for library in $(ldd "$node" | grep -oP "=> \K${node%/bin/node}/\S+"); do
    add "$library" "/usr/local/lib/${library##*/}"
  done
  mkdir -p layer/etc/ssl/certs # as in Alpine; Node.js warns if it is missing
  echo node:x:1000:1000::/home/node:/bin/sh >> layer/etc/passwd
  echo node:x:1000: >> layer/etc/group
  publish '{Cmd: ["node"]}' library/node:26.15.1-alpine
}
