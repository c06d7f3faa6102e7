"""Plugs a load balancer's network namespace into the VIP's subnet.

As with an amphora, the VIP's port stays unbound. A second port, in the service's own project, carries the traffic.
"""

from pathlib import Path

from octavia.common.data_models import LoadBalancer
from octavia.common.utils import get_network_driver
from openstack.network.v2.port import Port
from ports import plug_port, run_ip, unplug_port

NETWORK_HOST = "cloud"  # OVN's one chassis


class Plug:
    def __init__(self, balancer: LoadBalancer, netns: str) -> None:
        self.balancer = balancer
        self.name = netns  # also of the port
        self.driver = get_network_driver()
        self.neutron = self.driver.network_proxy

    def apply(self) -> None:
        vip = self.balancer.vip
        # Upstream's own code. It opens the listeners' ports, and replaces the groups of the VIP's port.
        group = self.driver.update_vip_sg(self.balancer, vip)
        if not Path("/run/netns", self.name).exists():
            port = self.neutron.create_port(
                name=self.name,
                network_id=vip.network_id,
                fixed_ips=[{"subnet_id": vip.subnet_id}],
                device_owner="lab:balancer",
                device_id=self.balancer.id,
                binding_host_id=NETWORK_HOST,
                security_group_ids=[group],
                allowed_address_pairs=[{"ip_address": vip.ip_address}],
            )
            self._connect(port)

    def _connect(self, port: Port) -> None:
        vip = self.balancer.vip
        subnet = self.driver.get_subnet(vip.subnet_id)
        run_ip(f"netns add {self.name}")
        plug_port(port.id, port.mac_address, self.driver.get_network(vip.network_id).mtu, self.name, "eth0")
        run_ip(f"-n {self.name} link set eth0 up")
        for address in port.fixed_ips[0]["ip_address"], vip.ip_address:  # members see the first
            run_ip(f"-n {self.name} address add {address}/{subnet.cidr.split('/')[1]} dev eth0")
        if subnet.gateway_ip:
            run_ip(f"-n {self.name} route add default via {subnet.gateway_ip}")
        self.neutron.wait_for_status(port, "ACTIVE", interval=0.5, wait=120)
        # OVN binds the VIP's port to whichever parent announces the address.
        run_ip(f"netns exec {self.name} arping -q -U -c 2 -I eth0 {vip.ip_address}", check=False)

    def remove(self) -> None:
        vip = self.balancer.vip
        for port in self.neutron.ports(name=self.name, device_id=self.balancer.id):
            unplug_port(port.id)
            self.neutron.delete_port(port)
        run_ip(f"netns delete {self.name}", check=False)
        vip.load_balancer = self.balancer
        self.driver.deallocate_vip(vip)  # it keeps a port that the user brought
