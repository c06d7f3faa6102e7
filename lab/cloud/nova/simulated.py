"""A server that never boots. It leaves its user-data for lab/simulator, which plays its kubelet."""

from __future__ import annotations

from nova.network.model import VIF
from nova.objects.instance import Instance
from ports import plug_port, run_ip
from server import Server

NETNS = "simulated"  # holds the interfaces of all such servers


class SimulatedServer(Server):
    def __init__(self, instance: Instance, vif: VIF) -> None:
        super().__init__(instance)
        self.vifs = [vif]
        self.address: str = vif.fixed_ips()[0]["address"]
        self.routing_table: int = 1000 + instance.id
        interface = f"eth{instance.id}"
        plug_port(vif["id"], vif["address"], vif["network"].get_meta("mtu"), NETNS, interface)
        # Port security accepts a source address only on its own port.
        for arguments in (
            f"link set {interface} up",
            f"address add {self.address}/32 dev {interface}",
            f"route add default dev {interface} table {self.routing_table}",
            f"rule add from {self.address} table {self.routing_table}",
        ):
            run_ip(f"-n {NETNS} {arguments}")
        self.directory.mkdir(parents=True)
        self.console.touch()
        (self.directory / "user-data").write_text(instance.user_data or "")
        (self.directory / "simulated").touch()  # last, since the simulator looks for it

    @property
    def running(self) -> bool:
        return True

    def delete(self) -> None:
        run_ip(f"-n {NETNS} rule delete from {self.address} table {self.routing_table}", check=False)
        super().delete()
