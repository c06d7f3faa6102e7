# shellcheck shell=bash
# What makes a Debian root filesystem a cloud image.

# generalize_image DIRECTORY SUITE APT_KEY
generalize_image() (
  local mirror list
  cd "$1" || exit
  # As in Debian's own cloud images: apt lists backports, security and sources, and finds each archive through a
  # mirror list, which cloud-init rewrites from the user-data.
  read -r _ mirror _ < etc/apt/sources.list
  local -A suites=([debian]="$2 $2-updates $2-backports" [debian-security]="$2-security")
  mkdir -p etc/apt/mirrors
  for list in debian debian-security; do
    echo "$mirror" > "etc/apt/mirrors/$list.list"
    printf '%s\n' 'Types: deb deb-src' "URIs: mirror+file:///etc/apt/mirrors/$list.list" "Suites: ${suites[$list]}" \
      'Components: main' 'Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg' ''
  done > etc/apt/sources.list.d/debian.sources
  echo 'apt: {generate_mirrorlists: true}' > etc/cloud/cloud.cfg.d/01_debian_cloud.cfg
  rm -rf etc/apt/sources.list var/lib/apt/lists/*
  cat "$3" >> usr/share/keyrings/debian-archive-keyring.gpg

  # Nothing may give all servers one identity.
  : > etc/machine-id
  rm -f etc/ssh/ssh_host_* etc/hostname var/lib/dbus/machine-id
  ln -sf ../run/systemd/resolve/stub-resolv.conf etc/resolv.conf
  chroot . systemctl --root / enable systemd-networkd
)
