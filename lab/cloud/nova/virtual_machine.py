"""A server in QEMU, by software emulation, with a kernel of its own."""

from __future__ import annotations

import contextlib
import socket
import subprocess
import time
from pathlib import Path

from nova import exception
from nova.objects.instance import Instance
from ports import attach_tap, get_tap_name, run, run_ip
from server import Server

VM_DIRECTORY = Path("/state/vm")


class VirtualMachine(Server):
    def __init__(self, instance: Instance, image_name: str) -> None:
        super().__init__(instance)
        self.image = VM_DIRECTORY / image_name
        self.monitor = Path(f"/run/qemu-{instance.uuid}")
        if not self.image.exists():
            reason = f"The lab has not built extras/vm-{image_name}"
            raise exception.BuildAbortException(instance_uuid=instance.uuid, reason=reason)

    def prepare_root(self) -> None:
        backing_file = ["-F", "raw", "-b", self.image / "disk.raw"]
        run(VM_DIRECTORY / "qemu-img", "create", "-f", "qcow2", *backing_file, self.directory / "disk.qcow2")

    def plug(self) -> None:
        for vif in self.vifs:
            run_ip(f"tuntap add {get_tap_name(vif['id'])} mode tap vnet_hdr")
            run_ip(f"link set {get_tap_name(vif['id'])} mtu {vif['network'].get_meta('mtu')} up")
            attach_tap(vif["id"])

    def _get_command(self) -> list[str | Path]:
        command = [
            *(VM_DIRECTORY / "qemu-system-x86_64", "-L", VM_DIRECTORY / "firmware", "-nodefaults", "-display", "none"),
            *("-accel", "tcg,thread=multi,tb-size=1024", "-cpu", "Nehalem", "-smp", "2", "-m", "3072"),
            *("-smbios", "type=1,manufacturer=OpenStack Foundation,product=OpenStack Nova"),
            *("-uuid", self.directory.name),
            *("-kernel", self.image / "kernel", "-initrd", self.image / "initrd"),
            *("-append", "root=/dev/vda rw console=ttyS0 mitigations=off", "-device", "virtio-rng-pci"),
            *("-chardev", f"file,id=console,path={self.console},append=on", "-serial", "chardev:console"),
            *("-monitor", f"unix:{self.monitor},server,nowait"),
        ]
        disks = [(f"{self.directory}/disk.qcow2,format=qcow2", "root")]
        disks += [(f"{volume.path},format=raw", volume.serial) for volume in self.volumes.values()]
        disks += [(f"{self.directory}/config.iso,format=raw,readonly=on", "config")]
        for index, (file, serial) in enumerate(disks):
            command += ["-drive", f"file={file},if=none,id=disk{index},cache=unsafe"]
            command += ["-device", f"virtio-blk-pci,drive=disk{index},serial={serial}"]
        for index, vif in enumerate(self.vifs):
            command += ["-netdev", f"tap,id=net{index},ifname={get_tap_name(vif['id'])},script=no,downscript=no"]
            command += ["-device", f"virtio-net-pci,netdev=net{index},mac={vif['address']},romfile="]
        return command

    def _boot(self) -> int:
        process = subprocess.Popen(self._get_command(), stdin=subprocess.DEVNULL)
        while process.poll() is None and not self.power_cut:
            time.sleep(0.2)
        self.unplug()
        process.kill()
        return process.wait()

    def _press_power_button(self) -> None:
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as monitor:
            monitor.connect(str(self.monitor))
            monitor.sendall(b"system_powerdown\n")
            monitor.recv(1024)
