#!/bin/bash
# boot.sh DIR IMAGE NETNS DELAY: the launcher. The driver runs it with a terminal as its output,
# which becomes the server's console. It lasts as long as the server, and ends with SIGHUP if the
# server asked for a reboot. DIR holds the server's disk and is named after its UUID. DIR/volumes has
# a line for each volume: the device's name, the number of its loop device, and its serial.
set -euo pipefail
# shellcheck source=lab/cloud/cgroups.sh
. "$(dirname "$0")/cgroups.sh"
dir=$1 image=$2 netns=$3 delay=$4

# A denial can have no exception, so for a server with volumes this lists all the rest.
list_denied_disks() {
  if [[ ! -s $dir/volumes ]]; then
    echo 'b *:*'
    return
  fi
  awk 'block && $2 != "loop" { print "b " $1 ":*" } /^Block/ { block = 1 }' /proc/devices
  seq 0 255 | grep -vxFf <(cut -d ' ' -f 2 "$dir/volumes") | sed 's/^/b 7:/'
}

if (($$ != 1)); then
  exec nsenter --net="/run/netns/$netns" unshare --mount --pid --uts --ipc --fork --kill-child "$0" "$@"
fi

# From here on: PID 1 of the new namespaces. No mount made here shows outside.
if [[ ! -v IN_CGROUPS ]]; then
  cgroups_enter "${dir##*/}" "$dir/cgroups"
  # No disks but its volumes, no mem, kmsg, kvm, mapper or loop-control, even for privileged pods. runc needs mknod and tun.
  if devices=$(grep /devices/ "$dir/cgroups"); then
    mapfile -t disks < <(list_denied_disks)
    for device in "${disks[@]}" 'c 1:'{1,11} 'c 10:'{232,236,237}; do echo "$device rw" > "$devices/devices.deny"; done
  fi
  IN_CGROUPS=1 exec unshare --cgroup "$0" "$@"
fi

read -r pid _ < /proc/self/stat # still the cloud's /proc
echo "$pid" > "$dir/pid"
mkdir -p "$dir"/{root,work}
mount -t overlay overlay -o "lowerdir=$image,upperdir=$dir/upper,workdir=$dir/work" "$dir/root"
cd "$dir/root"
# overlayfs cannot be the upper layer of another overlay, and kubelet wants a real filesystem to measure.
for path in var/lib/{containerd,kubelet}; do
  mkdir -p "$dir/$path" "$path"
  mount --bind "$dir/$path" "$path"
done

mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs -o mode=755 tmpfs dev
cp -a /dev/{null,zero,full,random,urandom,tty} dev/
mkdir dev/pts
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s null dev/kmsg # kubelet only needs to open it
while read -r name number serial; do # what the kernel and udev would do
  mkdir -p dev/disk/by-id
  mknod -m 660 "dev/$name" b 7 "$number"
  ln -s "../../$name" "dev/disk/by-id/virtio-$serial"
done < "$dir/volumes"
touch dev/console
mount --bind "$(readlink "/proc/$pid/fd/2")" dev/console

# /proc/sys is read-only, except net/ (per namespace) and stand-ins for what kubelet writes.
mount -t proc proc proc
mount --bind proc/sys/net proc/sys/net
for path in proc/{sys,sysrq-trigger,irq,bus}; do
  [[ -e $path ]] || continue
  mount --rbind "$path" "$path"
  mount -o remount,bind,ro "$path"
done
mkdir run/stand-in
cat proc/sys/kernel/random/uuid > run/stand-in/boot_id
mount --bind run/stand-in/boot_id proc/sys/kernel/random/boot_id
for key in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes}; do
  cat "proc/sys/$key" > "run/stand-in/${key##*/}"
  mount --bind "run/stand-in/${key##*/}" "proc/sys/$key"
done
mount -t sysfs -o ro sysfs sys
cgroups_mount sys/fs/cgroup
hierarchy=()
cgroups_v2_only || hierarchy=(SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1 systemd.unified_cgroup_hierarchy=0)

pivot_root . mnt
cd / && hash -r
umount -l /mnt
mount --make-rshared /
sleep "$delay" # stands for firmware and kernel: the NICs stay down and the console stays empty
# CAP_SYS_BOOT stays: in a PID namespace, reboot(2) only ends that namespace and tells how.
exec env -i container=lab container_uuid="${dir##*/}" TERM=dumb /usr/bin/setpriv \
  --bounding-set -sys_module,-sys_time,-sys_rawio,-syslog,-wake_alarm,-audit_control,-audit_read,-mac_admin \
  /usr/lib/systemd/systemd "${hierarchy[@]}"
