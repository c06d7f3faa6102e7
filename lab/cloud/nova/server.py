"""A server as a system container: its disk, its network namespace and its power."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import eventlet
from nova.api.metadata.base import InstanceMetadata
from nova.network.model import VIF
from nova.objects.instance import Instance
from nova.virt.configdrive import ConfigDriveBuilder
from ports import plug_port, run, run_ip, unplug_port
from volumes import Volume

INSTANCES = Path("/state/nova/instances")
NODE_IMAGE = Path("/state/node-image")
GUEST_REBOOTED = -signal.SIGHUP  # how a PID namespace ends after `reboot`
POWER_BUTTON = signal.SIGRTMIN + 4  # systemd starts poweroff.target


class Server:
    def __init__(self, instance: Instance, boot_delay: str = "0") -> None:
        self.name: str = instance.name
        self.display_name: str = instance.display_name
        self.directory = INSTANCES / instance.uuid
        self.console = self.directory / "console.log"
        self.netns = f"server-{instance.uuid}"
        self.image = NODE_IMAGE.resolve()  # kept for life, even if the lab gets a newer one
        self.boot_delay = boot_delay
        self.vifs: list[VIF] = []
        self.volumes: dict[str, Volume] = {}
        self.watcher: eventlet.greenthread.GreenThread | None = None
        self.stopping = self.power_cut = False

    @property
    def running(self) -> bool:
        return self.watcher is not None and not self.watcher.dead

    def create_disk(self, metadata: InstanceMetadata) -> None:
        self.directory.mkdir(parents=True)
        with ConfigDriveBuilder(metadata) as builder:
            builder.make_drive(str(self.directory / "config.iso"))
        self.console.touch()
        self.prepare_root()

    def prepare_root(self) -> None:
        # A container cannot mount Nova's ISO, so unpack it where cloud-init looks first.
        seed = self.directory / "upper/var/lib/cloud/seed/config_drive"
        seed.mkdir(parents=True)
        run("bsdtar", "-xf", self.directory / "config.iso", "-C", seed)
        (self.directory / "name").write_text(self.display_name)  # for on-server
        lines = (f"{volume.device} {volume.number} {volume.serial}\n" for volume in self.volumes.values())
        (self.directory / "volumes").write_text("".join(lines))  # for boot.sh

    def plug(self) -> None:
        run_ip(f"netns add {self.netns}")
        for index, vif in enumerate(self.vifs):
            plug_port(vif["id"], vif["address"], vif["network"].get_meta("mtu"), self.netns, f"eth{index}")

    def unplug(self) -> None:
        for vif in self.vifs:
            unplug_port(vif["id"])
        run_ip(f"netns delete {self.netns}", check=False)

    def start(self) -> None:
        self.stopping = self.power_cut = False
        self.watcher = eventlet.spawn(self._watch)

    def _watch(self) -> None:
        while self._boot() == GUEST_REBOOTED and not self.stopping:
            self.plug()

    def _boot(self) -> int:
        """Runs the container until it ends or loses power, and cleans up after it."""
        master, terminal = os.openpty()
        with self.console.open("ab") as log:  # cat ends when the terminal's last user does
            recorder = subprocess.Popen(["cat"], stdin=master, stdout=log, stderr=subprocess.DEVNULL)
        process = subprocess.Popen(
            ["/lab/cloud/boot.sh", self.directory, self.image, self.netns, self.boot_delay],
            stdin=subprocess.DEVNULL,
            stdout=terminal,
            stderr=terminal,
            start_new_session=True,
        )
        os.close(master)
        os.close(terminal)
        while process.poll() is None and not self.power_cut:
            time.sleep(0.2)
        self.unplug()  # the cable first, so that after a power cut peers get no goodbye
        process.kill()
        run("bash", "-c", '. /lab/cloud/cgroups.sh; cgroups_remove "$0"', self.directory / "cgroups")
        (self.directory / "pid").unlink(missing_ok=True)
        recorder.wait()
        return process.wait()

    def _press_power_button(self) -> None:
        with contextlib.suppress(OSError, ValueError):
            os.kill(int((self.directory / "pid").read_text()), POWER_BUTTON)

    def stop(self, timeout: float = 0) -> None:
        """Asks for a clean shutdown, and cuts the power after `timeout` seconds."""
        if self.watcher is None or not self.running:
            return
        self.stopping = True
        deadline = time.monotonic() + timeout
        while self.running and time.monotonic() < deadline:
            # Again and again, because a server that is still booting does not hear it.
            self._press_power_button()
            time.sleep(1)
        self.power_cut = True
        self.watcher.wait()

    def delete(self) -> None:
        self.stop()
        self.unplug()
        while self.volumes:
            self.volumes.popitem()[1].release()
        # In a process of its own, so that this service keeps answering meanwhile.
        run("rm", "-rf", self.directory)
