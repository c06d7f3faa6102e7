# shellcheck shell=bash
# A signed Debian repository with the packages that nodes install. Needs lib/debian.sh.

# publish_apt_suite SUITE ROOT: what ROOT lacks of those packages. As a trimmed mirror does, it has one suite and no
# sources. The key is made here, and only its public half is kept, in $out/key.gpg.
publish_apt_suite() (
  local repository=$out/files/debian index=dists/$1/main/binary-amd64/Packages
  download_packages "$2" "$repository/pool/$1" htop iptables keepalived nftables
  export GNUPGHOME
  GNUPGHOME=$(mktemp -d) # short, because it holds the agent's socket
  gpg --batch --passphrase '' --quick-generate-key 'openstack-k8s lab' ed25519 sign never
  gpg --export > "$out/key.gpg"

  cd "$repository" || exit
  mkdir -p "${index%/*}"
  apt-ftparchive packages "pool/$1" > "$index"
  apt-ftparchive release "dists/$1" \
    -o APT::FTPArchive::Release::{Suite="$1",Codename="$1",Components=main,Architectures=amd64} > Release
  gpg --clearsign --output "dists/$1/InRelease" Release
  rm Release
  gpgconf --kill gpg-agent
  rm -rf "$GNUPGHOME"
)
