# The cloud's root filesystem: OpenStack 2025.1 and OVN from Debian 13, and the servers behind the mirrors.
inputs=(lib/debian.sh)

build() {
  bootstrap trixie "$out" \
    python3-keystone {glance,placement,nova,neutron,cinder,octavia}-common python3-{openstack,octavia}client \
    python3-ovn-octavia-provider ovn-central ovn-host openvswitch-switch ethtool \
    python3-pymysql python3-memcache uwsgi-plugin-python3 mariadb-server rabbitmq-server memcached \
    iproute2 iptables dnsmasq-base iputils-arping iputils-ping \
    genisoimage libarchive-tools procps curl docker-registry nginx-light tinyproxy-bin haproxy openssl
}
