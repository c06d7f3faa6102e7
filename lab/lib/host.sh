# shellcheck shell=bash
# What the lab needs of its host.

# Commands, and the Debian packages that have them.
declare -A host_packages=(
  [apt-ftparchive]=apt-utils [debootstrap]=debootstrap [eatmydata]=eatmydata [gpg]=gpg [gpg-agent]=gpg-agent
  [gcc]=gcc [pkg-config]=pkg-config [ip]=iproute2 [jq]=jq [mkfs.ext4]=e2fsprogs [nsenter]=util-linux [openssl]=openssl [setcap]=libcap2-bin
)

require_root() {
  ((EUID == 0)) || die "The lab needs root: it makes namespaces, cgroups and mounts."
}

install_host_packages() {
  local command missing=()
  for command in "${!host_packages[@]}"; do
    command -v "$command" > /dev/null || missing+=("${host_packages[$command]}")
  done
  [[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]] || missing+=(debian-archive-keyring)
  [[ -e /usr/include/seccomp.h ]] || missing+=(libc6-dev libseccomp-dev)
  ((${#missing[@]})) || return 0
  log_status "installing ${missing[*]}"
  local log=$cache/apt.log
  apt-get update &> "$log" || true # one unreachable source of the host's need not stop the install
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${missing[@]}" &>> "$log" ||
    die "Could not install ${missing[*]}. The end of $log:" "$(tail "$log")"
}

# Prints one line for each thing that is missing and that the lab cannot install.
list_missing_host_features() {
  [[ $(uname -sm) == 'Linux x86_64' ]] || echo "Linux on x86_64 (this is $(uname -sm))"
  command -v apt-get > /dev/null || echo "Debian or a derivative, for apt-get"
  command -v micromamba > /dev/null || echo "micromamba on PATH, for programs from conda-forge"
  [[ $(go env GOVERSION 2> /dev/null) =~ ^go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 27)) ||
    echo "Go 1.27 or later on PATH"
  [[ -e /sys/fs/cgroup/cgroup.controllers || -e /sys/fs/cgroup/unified/cgroup.controllers ]] ||
    echo "cgroup v2, alone or at /sys/fs/cgroup/unified"
  unshare --net --mount --pid --cgroup --fork true 2> /dev/null || echo "the right to make namespaces (CAP_SYS_ADMIN)"
  [[ $(stat -fc %T "$cache") != overlayfs ]] ||
    echo "a cache that is not on overlayfs: set OPENSTACK_K8S_CACHE to a directory other than $cache"
}

# Tries the kernel's features in a network namespace that ends with the check.
list_missing_kernel_features() {
  local link
  for link in bridge veth; do
    unshare --net ip link add probe type "$link" 2> /dev/null || echo "a kernel with $link devices"
  done
  [[ -e /dev/net/tun ]] || echo "/dev/net/tun, for Open vSwitch"
  grep -qw overlay /proc/filesystems || echo "the kernel module overlay (modprobe overlay)"
  [[ -d /proc/sys/net/bridge ]] || echo "the kernel module br_netfilter (modprobe br_netfilter)"
}

fail_if_missing() { [[ -z $1 ]] || die "The lab needs, and this host lacks:" "  ${1//$'\n'/$'\n'  }"; }

check_host() {
  require_root
  mkdir -p "$cache"
  fail_if_missing "$(list_missing_host_features)"
  install_host_packages
  fail_if_missing "$(list_missing_kernel_features)"
}
