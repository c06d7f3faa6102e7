#!/bin/bash
# Mounts etcd's Cinder volume at every boot. Usage: SIZE_GIB
# Nova creates it with the server, so its id is not known. It is the one blank disk of that size, and then has a label.
set -euo pipefail
shopt -s nullglob

find_device() {
  local link status
  for link in /dev/disk/by-id/*; do
    [[ $(blockdev --getsize64 "$link") == $(($1 << 30)) ]] || continue
    # blkid also exits 2 when it cannot read, so a read comes first.
    head --bytes 1 "$link" > /dev/null || continue
    status=0
    blkid --probe "$link" > /dev/null || status=$?
    if ((status == 2)); then mkfs.ext4 -q -m 0 -L etcd "$link" >&2; fi
    [[ $(blkid --probe --match-tag LABEL --output value "$link") != etcd ]] || { realpath "$link" && return; }
  done
  return 1
}

mountpoint --quiet /var/lib/etcd && exit
until device=$(find_device "$1"); do
  ((SECONDS < 60)) || { echo "No disk of $1 GiB is blank or has the label etcd" >&2 && exit 1; }
  sleep 0.5
done
mkdir -p /var/lib/etcd
mount "$device" /var/lib/etcd
chmod 700 /var/lib/etcd
# kubeadm requires an empty data directory.
rmdir /var/lib/etcd/lost+found 2> /dev/null || true
