#!/bin/bash
# Mounts Cinder volumes at every boot. Usage: VOLUME_ID DIRECTORY [VOLUME_ID DIRECTORY]...
set -euo pipefail
shopt -s nullglob

# Nova does not guarantee device names. A disk's serial is its volume's id, which virtio cuts to 20 characters.
find_device() {
  local links
  for _ in {1..120}; do
    links=(/dev/disk/by-id/*"${1:0:20}"*)
    ((${#links[@]} == 0)) || { realpath "${links[0]}" && return; }
    sleep 0.5
  done
  echo "No disk has the serial of the volume $1" >&2
  return 1
}

while (($#)); do
  device=$(find_device "$1")
  # blkid also exits 2 when it cannot read, so a read comes first.
  head --bytes 1 "$device" > /dev/null
  status=0
  blkid --probe "$device" || status=$?
  if ((status == 2)); then mkfs.ext4 -q -m 0 "$device"; fi
  mkdir -p "$2"
  if ! mountpoint --quiet "$2"; then
    # The volume may have grown. Both need it unmounted, and e2fsck exits 1 after a repair.
    if [[ $(blkid --probe --match-tag TYPE --output value "$device") == ext4 ]]; then
      read -r blocks size < <(dumpe2fs -h "$device" 2> /dev/null | awk '/^Block (count|size):/ { printf "%s ", $3 } END { print "" }')
      if ((blocks * size + 2 ** 29 < $(blockdev --getsize64 "$device"))); then
        e2fsck -fp "$device" || (($? == 1))
        resize2fs "$device"
      fi
    fi
    mount "$device" "$2"
  fi
  shift 2
done
