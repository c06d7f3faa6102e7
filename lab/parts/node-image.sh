# What servers boot: the node's root filesystem, made into a cloud image that works as a container.
needs=(node-root mirrors/apt)
inputs=(node-image lib/{cloud-image,debian}.sh)

build() {
  cp -a "${built[node-root]}/." "$out"
  # Here and not in node-root, which every container image is built from.
  in_root "$out" apt-get update
  in_root "$out" eatmydata apt-get install --yes --no-install-recommends e2fsprogs
  in_root "$out" apt-get clean
  cp -r "$lab/node-image/." "$out"
  generalize_image "$out" trixie "${built[mirrors/apt]}/key.gpg"
  cd "$out" || exit
  chroot . systemctl --root / enable lab-fstab
  # Units that reach for shared kernel state, the disk, the internet or a person at the console.
  chroot . systemctl --root / mask systemd-{binfmt,firstboot,pstore,udevd,udev-trigger}.service \
    {console-getty,getty@tty1}.service proc-sys-fs-binfmt_misc.automount \
    {fstrim,apt-daily,apt-daily-upgrade}.timer \
    {sys-kernel-{config,debug,tracing},sys-fs-fuse-connections,dev-hugepages}.mount
}
