#!/bin/bash
# init.sh ROOT STATE PARTS SCRIPT: PID 1 of the cloud's new namespaces. It moves into a writable view of
# ROOT, with STATE at /state and the lab's code at /lab, and becomes SCRIPT.
set -euo pipefail
code=$(realpath "$(dirname "$0")/..")
# shellcheck source=lab/cloud/cgroups.sh
. "$code/cloud/cgroups.sh"
root=$1 state=$2 parts=$3 script=$4

mkdir -p "$state"/{log,root/{upper,work,merged}}
mount -t overlay overlay -o "lowerdir=$root,upperdir=$state/root/upper,workdir=$state/root/work" "$state/root/merged"
cd "$state/root/merged"
mount -t proc proc proc
mount -t sysfs sysfs sys
cgroups_mount sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs -o mode=755 tmpfs dev
mkdir -p dev/{net,pts,shm} run/{lock,old} state lab "./$parts"
cp -a /dev/{null,zero,full,random,urandom,tty,fd,stdin,stdout,stderr} dev/
mknod dev/net/tun c 10 200
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
chmod 1777 dev/shm
: > etc/resolv.conf
echo '127.0.0.1 localhost cloud' > etc/hosts
echo cloud > proc/sys/kernel/hostname

mount --bind "$state" state
mount --bind -o ro "$code" lab
mount --bind -o ro "$parts" "./$parts" # at the same path, so that links into it work on both sides
pivot_root . run/old                   # not chroot: `ip netns exec` and boot.sh need a real root mount
cd / && hash -r
export PATH=/usr/local/sbin:/usr/sbin:/usr/bin
umount -l /run/old
exec env -i PATH=$PATH HOME=/root LC_ALL=C.UTF-8 PYTHONWARNINGS=ignore bash "/lab/$script"
