# shellcheck shell=bash
# Debian root filesystems.

# in_root DIR COMMAND...: the PID namespace ends whatever an install script leaves running.
in_root() {
  unshare --mount --pid --fork --kill-child --mount-proc="$1/proc" chroot "$1" \
    env DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8 PATH=/usr/sbin:/usr/bin HOME=/root "${@:2}"
}

# bootstrap SUITE DIR PACKAGE...
bootstrap() {
  unshare --mount eatmydata debootstrap --variant=minbase --include=eatmydata "$1" "$2"
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$2/usr/sbin/policy-rc.d" # start no service
  printf 'path-exclude=/usr/share/%s/*\n' doc man locale > "$2/etc/dpkg/dpkg.cfg.d/no-documentation"
  in_root "$2" apt-get update
  in_root "$2" eatmydata apt-get install --yes --no-install-recommends "${@:3}"
  in_root "$2" apt-get clean
  rm "$2/usr/sbin/policy-rc.d"
}

# download_packages ROOT DIR PACKAGE...: puts into DIR the packages, and all that they need and ROOT
# lacks. It uses the host's network and fresh lists, and leaves ROOT as it is.
download_packages() {
  local work
  work=$(mktemp -d)
  mkdir -p "$work/lists/partial" "$2/partial"
  local apt=(apt-get -o "Dir=$1" -o "Dir::State::status=$1/var/lib/dpkg/status" -o "Dir::State::lists=$work/lists"
    -o "Dir::Cache=$work" -o "Dir::Cache::archives=$2" -o Dir::Etc::trustedparts=/usr/share/keyrings
    -o APT::Sandbox::User=root -o Debug::NoLocking=true)
  echo "Dir \"$1\";" > "$work/apt.conf" # read before the host's settings, which it thereby replaces
  APT_CONFIG=$work/apt.conf "${apt[@]}" update --error-on=any
  APT_CONFIG=$work/apt.conf "${apt[@]}" install --yes --download-only --no-install-recommends "${@:3}"
  rm -rf "$work" "$2/partial" "$2/lock"
}
