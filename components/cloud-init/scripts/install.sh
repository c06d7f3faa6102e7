# shellcheck shell=bash
# Turns a stock image into a node. Whatever a prebuilt image already has is skipped.

reject_image() {
  echo "The image has no working dpkg. Set image to a Debian or Ubuntu cloud image."
  return 1
}

# Only these commands see the proxy: kubeadm would copy it into the control plane's pods.
run_with_proxy() (
  set -a
  # shellcheck disable=SC1091
  . "$CONFIG/proxy.env"
  "$@"
)

# Each reload of systemd runs all its generators again, and the one in prepare_system has read these units.
start_unit() { systemctl --no-reload enable --now "$1"; }

fetch() {
  run_with_proxy curl --fail --silent --show-error --location --globoff --connect-timeout 10 \
    --speed-limit 1024 --speed-time 30 --retry 3 --retry-all-errors "$@"
}

download() { # NAME; leaves the verified file at $WORK/NAME
  local url sum actual
  read -r _ _ _ url sum < <(grep "^$1 $ARCH " "$CONFIG/downloads") || {
    echo "There is no $1 for the architecture $ARCH"
    return 1
  }
  echo "Downloading $url"
  fetch --output "$WORK/$1" "$url"
  if [[ $sum == http* ]]; then
    echo "Downloading $sum"
    sum=$(fetch "$sum" | awk -v file="${url##*/}" '(NF == 1 && NR == 1) || $2 == file || $2 == "*" file { print $1 }')
  fi
  read -r actual _ < <(openssl sha256 -r "$WORK/$1")
  [[ $actual == "$sum" ]] || {
    echo "The checksum is $actual, not $sum"
    return 1
  }
}

has_version() { # NAME COMMAND...; whether the command reports the desired version
  local version
  read -r _ _ version _ < <(grep "^$1 " "$CONFIG/downloads")
  "${@:2}" 2>&1 | grep -wF -e "$version" -e "v$version"
}

install_program() { # NAME VERSION_ARGUMENT
  has_version "$1" "/usr/local/bin/$1" "$2" && return
  download "$1"
  chmod 755 "$WORK/$1"
  mv "$WORK/$1" /usr/local/bin/
}

install_archive() { # NAME DIRECTORY VERSION_COMMAND...
  has_version "$1" "${@:3}" && return
  download "$1"
  mkdir -p "$2"
  tar --extract --gzip --no-same-owner --no-overwrite-dir --file "$WORK/$1" --directory "$2"
  rm "$WORK/$1"
}

apt_get() {
  local try
  for try in 1 2 3; do
    # A first boot's unattended upgrade may hold the locks, and `update` does not wait for them.
    while pgrep -f apt.systemd.daily > /dev/null; do sleep 1; done
    run_with_proxy env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
      "$LIB/apt-wrapper.sh" apt-get --quiet --yes --option DPkg::Lock::Timeout=300 --option DPkg::Options::=--force-unsafe-io "$@" && return
    sleep "$try"
  done
  return 1
}

install_packages() {
  type -P "${PACKAGES[@]}" && return
  apt_get update --error-on=any --option Acquire::Languages=none
  apt_get install --no-install-recommends "${PACKAGES[@]}"
}

# A part of the user's may have mounted a new file system on either directory.
prepare_data_directories() {
  # kubeadm requires an empty data directory.
  [[ ! -d /var/lib/etcd/lost+found ]] || rmdir /var/lib/etcd/lost+found
  [[ ! -e $CONFIG/kubelet/config.json ]] || install -D -m 600 "$CONFIG/kubelet/config.json" /var/lib/kubelet/config.json
}

# Else a restart of networkd, as after an unattended upgrade, drops the VIPs. Before systemd 257 it also drops the DHCP
# address, and the kernel then drops the pod routes. A Neutron port keeps its address, so the lease need not expire.
preserve_addresses() {
  local network_file
  for network_file in /etc/systemd/network/*.network /run/systemd/network/*.network; do
    [[ -e $network_file ]] || continue
    printf '[Network]\nKeepConfiguration=yes\n' |
      install -D -m 644 /dev/stdin "/etc/systemd/network/${network_file##*/}.d/kubernetes.conf"
  done
}

# The first DHCP leases may have brought a default route through an additional network.
remove_additional_default_routes() {
  local mac_address nic
  for mac_address in "${ADDITIONAL_MACS[@]}"; do
    read -r nic _ < <(ip -brief link | grep -iF "$mac_address")
    ip route flush exact 0.0.0.0/0 dev "${nic%@*}"
  done
}

prepare_system() {
  modprobe --all overlay br_netfilter
  sysctl --quiet --load /etc/sysctl.d/90-kubernetes.conf
  [[ ! -e /etc/sysctl.d/99-zz-pool.conf ]] || sysctl --quiet --load /etc/sysctl.d/99-zz-pool.conf
  if [[ $(wc -l < /proc/swaps) -gt 1 ]]; then
    sed -i '/\sswap\s/d' /etc/fstab
    swapoff --all
  fi
  mkdir -p /etc/kubernetes/manifests "${VOLUME_PATHS[@]}"
  prepare_data_directories
  preserve_addresses
  systemctl daemon-reload
  # networkd reads ManageForeignRoutes only when it starts.
  systemctl try-restart systemd-networkd
  remove_additional_default_routes
}

mount_disks() {
  start_unit local-disks || { journalctl --unit local-disks --output cat && return 1; }
}

pull() { # IMAGE...
  local image pids=()
  for image; do
    { ctr --namespace k8s.io images pull --hosts-dir /etc/containerd/certs.d "$image" > /dev/null; } &
    pids+=($!)
  done
  wait_for_processes "${pids[@]}"
}

pull_images() {
  local images=("$PAUSE_IMAGE")
  start_unit containerd
  if [[ $ROLE == control-plane ]]; then
    images+=("$ETCD_IMAGE")
    mapfile -t -O 2 images < <(kubeadm config images list --kubernetes-version "$KUBERNETES_VERSION" |
      grep -E '/kube-(apiserver|controller-manager|scheduler):')
  fi
  pull "${images[@]}"
}

install_runtime() {
  local pids=()
  run_step download-containerd install_archive containerd /usr/local /usr/local/bin/containerd --version &
  pids+=($!)
  run_step download-runc install_program runc --version &
  pids+=($!)
  run_step download-kubeadm install_program kubeadm version &
  wait_for_processes "${pids[@]}" $!
  run_step pull-images pull_images
}

install_crictl() {
  [[ -e /etc/crictl.yaml ]] || echo 'runtime-endpoint: unix:///run/containerd/containerd.sock' > /etc/crictl.yaml
  install_archive crictl /usr/local/bin /usr/local/bin/crictl --version
}

install_all() {
  local program pids=()
  run_step prepare-system prepare_system
  install_runtime &
  pids+=($!)
  for program in "${PROGRAMS[@]}"; do
    run_step "download-$program" install_program "$program" --version &
    pids+=($!)
  done
  run_step download-cni-plugins install_archive cniPlugins /opt/cni/bin /opt/cni/bin/ptp &
  pids+=($!)
  run_step install-packages install_packages &
  wait_for_processes "${pids[@]}" $!
  run_step start-firewall start_unit pod-firewall
  [[ ! -e /etc/systemd/system/local-disks.service ]] || run_step mount-disks mount_disks
  ((${#KUBELET_FLAGS[@]} == 0)) || run_step check-kubelet-flags kubelet "${KUBELET_FLAGS[@]}" --version
  systemctl --quiet --no-reload enable kubelet
  # A prefetch only: the kubelet pulls, and reports, whatever is missing.
  pull "${ADDON_IMAGES[@]}" &> "$LOGS/pull-addon-images.log" &
  # The node does not need it, so a mirror that lacks it fails no boot.
  install_crictl &> "$LOGS/download-crictl.log" &
  # shellcheck disable=SC2034 # boot.sh waits for it
  CRICTL_PID=$!
}
