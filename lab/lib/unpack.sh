# shellcheck shell=bash
# Debian's files without its install scripts. Needs lib/debian.sh.

# unpack_packages ROOT DIRECTORY PACKAGE...: makes DIRECTORY a copy of ROOT with the packages unpacked over it.
unpack_packages() {
  local deb
  download_packages "$1" "$PWD/packages" "${@:3}"
  cp -al "$1/." "$2"
  for deb in packages/*.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$2"; done
}
