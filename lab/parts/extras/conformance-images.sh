# The images of the conformance tests, from their own programs and from Debian.
needs=(programs/debian programs/cluster extras/conformance)
inputs=(lib/{debian,image,unpack}.sh)

# list_tags NAME: as the tests ask for them.
list_tags() { "$programs/clients/e2e.test" --list-images | grep -oP "^registry.k8s.io/\Ke2e-test-images/$1:.*"; }

# publish_test_image NAME CONFIG
publish_test_image() {
  local tags
  mapfile -t tags < <(list_tags "$1")
  publish "$2" "${tags[@]}"
}

# BusyBox's static shell would prefer its own applets to those on PATH, and drop variables with a dash in their name.
add_shell() {
  add_busybox
  add_debian /usr/bin/bash
  ln -sf /usr/bin/bash layer/bin/sh
  ln -s /usr/bin/bash layer/bin/bash
}

# A test compares an error message with BusyBox's, so its image runs bash only where that shell would drop a variable.
add_busybox_shell() {
  add_shell
  rm layer/bin/sh
  install /dev/stdin layer/bin/sh << 'END'
#!/usr/bin/bash
if /bin/env | /bin/grep -qvE '^[A-Za-z_][A-Za-z0-9_]*='; then exec -a /bin/sh /usr/bin/bash "$@"; fi
exec -a /bin/sh /bin/busybox "$@"
END
}

add_network_tools() {
  add_shell
  add_debian /usr/bin/{curl,dig,getent,ip,nc.openbsd,socat,ss}
  ln -s nc.openbsd layer/usr/bin/nc
}

add_agnhost() {
  add_network_tools
  add "$programs/agnhost" /agnhost
  add "${built[programs/cluster]}/bin/coredns" /coredns
  cp "$programs"/porter/localhost.{crt,key} layer/
  ln -s agnhost layer/agnhost-2
  mkdir layer/uploads
  echo user-defined-in-image:x:1000:1000::/:/bin/sh >> layer/etc/passwd
  printf '%s\n' user-defined-in-image:x:1000: group-defined-in-image:x:50000:user-defined-in-image >> layer/etc/group
}

build() {
  local programs=${built[extras/conformance]} name tags
  unpack_packages "${built[programs/debian]}" debian bind9-dnsutils netcat-openbsd nginx socat
  built[programs/debian]=$PWD/debian # where add_debian looks

  add_agnhost
  publish_test_image agnhost '{Entrypoint: ["/agnhost"], Cmd: ["pause"]}'
  for name in kitten nautilus; do
    add_shell
    add "$programs/agnhost" /agnhost
    cp "$programs/$name"/html/* layer/
    # A test reads this file of upstream's base image through an image volume.
    echo 'NAME="In place of Alpine Linux"' > layer/etc/os-release
    publish_test_image $name '{Entrypoint: ["/agnhost"], Cmd: ["test-webserver"]}'
  done

  add_busybox_shell
  publish_test_image busybox '{Cmd: ["sh"]}'
  add_network_tools
  add "${built[programs/cluster]}/bin/coredns" /coredns
  publish_test_image glibc-dns-testing '{Cmd: ["bash"]}'

  add_shell
  add_debian /usr/sbin/nginx
  mkdir -p layer/{etc/nginx,usr/share/nginx/html,var/{lib,log}/nginx,run}
  echo 'Welcome to nginx!' > layer/usr/share/nginx/html/index.html
  echo 'user nobody nobody; events {} http { server { listen 80; root /usr/share/nginx/html; } }' > layer/etc/nginx/nginx.conf
  publish_test_image nginx '{Cmd: ["nginx", "-g", "daemon off;"]}'

  install -Dm 4755 "$programs/nnp" layer/usr/local/bin/nnp
  publish_test_image nonewprivs '{Cmd: ["nnp"]}'
  add "$programs/sample-apiserver" /sample-apiserver
  publish_test_image sample-apiserver '{Entrypoint: ["/sample-apiserver"]}'

  # Gateway API's UDP backend.
  add "${built[programs/cluster]}/bin/coredns" /coredns
  publish '{Entrypoint: ["/coredns"]}' coredns/coredns:v1.12.2

  add "$programs/echo-basic" /echo-basic
  mapfile -t tags < "$programs/echo-basic-tags"
  publish '{Entrypoint: ["/echo-basic"], User: "65532:65532"}' "${tags[@]}"
}
