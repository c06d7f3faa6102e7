"""A Nova driver that boots each server as a system container.

For tests only: it runs as root, and a container is no security boundary. An image boots the
lab's node image, unless it has the property `virtual_machine` or `simulated`.
Flavors count against quota but limit nothing.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import nova.conf
from nova import exception
from nova.api.metadata.base import InstanceMetadata
from nova.compute import power_state
from nova.compute.provider_tree import ProviderTree
from nova.context import RequestContext
from nova.network.model import NetworkInfo
from nova.objects.instance import Instance
from nova.virt.driver import ComputeDriver
from nova.virt.hardware import InstanceInfo
from nova.virt.virtapi import VirtAPI
from server import Server
from simulated import SimulatedServer
from virtual_machine import VirtualMachine
from volumes import Volume

CONF = nova.conf.CONF
INVENTORY = {"VCPU": 1024, "MEMORY_MB": 2097152, "DISK_GB": 32768}
DEFAULT_BOOT_DELAY = Path("/state/boot-delay")
NETWORK_HOST = "cloud"  # OVN's one chassis
CONSOLE_BYTES = 102400  # as much as libvirt's driver returns


def boot_delay(instance: Instance) -> str:
    """Seconds from power-on to init: the image's `boot_delay` property, or else the lab's setting."""
    value = instance.system_metadata.get("image_boot_delay") or DEFAULT_BOOT_DELAY.read_text().strip()
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        reason = f"boot_delay is not a number of seconds: {value}"
        raise exception.BuildAbortException(instance_uuid=instance.uuid, reason=reason)
    return value


class ContainerDriver(ComputeDriver):
    capabilities = dict(ComputeDriver.capabilities, supports_image_type_raw=True, supports_extend_volume=True)  # noqa: RUF012

    def __init__(self, virtapi: VirtAPI) -> None:
        super().__init__(virtapi)
        self.servers: dict[str, Server] = {}  # in memory only: servers do not outlive the cloud

    def _server(self, instance: Instance) -> Server:
        if instance.uuid not in self.servers:
            raise exception.InstanceNotFound(instance_id=instance.uuid)
        return self.servers[instance.uuid]

    def init_host(self, host: str) -> None:
        pass

    def get_available_nodes(self, refresh: bool = False) -> list[str]:
        return [CONF.host]

    def get_available_resource(self, nodename: str) -> dict[str, Any]:
        return {
            "vcpus": INVENTORY["VCPU"],
            "vcpus_used": 0,
            "memory_mb": INVENTORY["MEMORY_MB"],
            "memory_mb_used": 0,
            "local_gb": INVENTORY["DISK_GB"],
            "local_gb_used": 0,
            "disk_available_least": INVENTORY["DISK_GB"],
            "hypervisor_type": "lxc",
            "hypervisor_version": 1,
            "hypervisor_hostname": nodename,
            "cpu_info": "{}",
            "numa_topology": None,
            "supported_instances": [("x86_64", "lxc", "exe")],
        }

    def update_provider_tree(self, provider_tree: ProviderTree, nodename: str, allocations: object = None) -> None:
        inventory = {name: {"total": total, "max_unit": total} for name, total in INVENTORY.items()}
        provider_tree.update_inventory(nodename, inventory)

    def list_instances(self) -> list[str]:
        return [server.name for server in self.servers.values()]

    def list_instance_uuids(self) -> list[str]:
        return list(self.servers)

    def get_info(self, instance: Instance, use_cache: bool = True) -> InstanceInfo:
        return InstanceInfo(power_state.RUNNING if self._server(instance).running else power_state.SHUTDOWN)

    def get_console_output(self, context: RequestContext, instance: Instance) -> bytes:
        if instance.system_metadata.get("image_console_log") == "none":
            raise NotImplementedError  # which the API turns into 501
        return self._server(instance).console.read_bytes()[-CONSOLE_BYTES:]

    def manages_network_binding_host_id(self) -> bool:
        return True

    def network_binding_host_id(self, context: RequestContext, instance: Instance) -> str:
        return NETWORK_HOST

    def get_volume_connector(self, instance: Instance) -> dict[str, str]:
        return {"host": CONF.host}

    def extend_volume(
        self, context: RequestContext, connection_info: dict[str, Any], instance: Instance, requested_size: int
    ) -> None:
        if volume := self._server(instance).volumes.get(connection_info["data"]["volume_id"]):
            volume.refresh_size()

    def spawn(
        self,
        context: RequestContext,
        instance: Instance,
        image_meta: object,
        injected_files: list[tuple[str, bytes]],
        *_: object,
        network_info: NetworkInfo,
        block_device_info: dict[str, Any],
        **__: object,
    ) -> None:
        if instance.system_metadata.get("image_simulated"):
            self.servers[instance.uuid] = SimulatedServer(instance, network_info[0])
            return
        vm_image = instance.system_metadata.get("image_virtual_machine")
        server = VirtualMachine(instance, vm_image) if vm_image else Server(instance, boot_delay(instance))
        self.servers[instance.uuid] = server
        server.vifs = list(network_info)
        for mapping in block_device_info["block_device_mapping"]:
            if mapping["boot_index"] != 0:  # the root is always the node image
                data = mapping["connection_info"]["data"]
                device = f"vd{chr(ord('b') + len(server.volumes))}"
                server.volumes[data["volume_id"]] = Volume(data["volume_id"], data["device_path"], device)
        server.create_disk(InstanceMetadata(instance, content=injected_files, network_info=network_info))
        # Boot only once Neutron says that the port's firewall and DHCP entry are in place.
        events = [("network-vif-plugged", vif["id"]) for vif in server.vifs if not vif["active"]]
        with self.virtapi.wait_for_instance_event(instance, events, CONF.vif_plugging_timeout):
            server.plug()
        server.start()

    def destroy(self, context: RequestContext, instance: Instance, *_: object, **__: object) -> None:
        self.servers.pop(instance.uuid, Server(instance)).delete()

    cleanup = destroy

    def power_off(self, instance: Instance, timeout: float = 0, retry_interval: float = 0) -> None:
        self._server(instance).stop(timeout)

    def power_on(self, context: RequestContext, instance: Instance, network_info: NetworkInfo, *_: object) -> None:
        server = self._server(instance)
        if not server.running:
            server.vifs = list(network_info)
            server.plug()
            server.start()

    def reboot(
        self,
        context: RequestContext,
        instance: Instance,
        network_info: NetworkInfo,
        reboot_type: str,
        **_: object,
    ) -> None:
        self.power_off(instance, CONF.shutdown_timeout if reboot_type == "SOFT" else 0)
        self.power_on(context, instance, network_info)
