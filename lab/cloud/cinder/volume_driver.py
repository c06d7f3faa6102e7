"""A Cinder driver that keeps each volume in a sparse file."""

import os
from pathlib import Path
from typing import Any

from cinder.objects.volume import Volume
from cinder.volume.driver import VolumeDriver

DIRECTORY = Path("/state/cinder/volumes")
GIB = 2**30
CAPACITY_GIB = 10000


class FileDriver(VolumeDriver):
    def check_for_setup_error(self) -> None:
        DIRECTORY.mkdir(exist_ok=True)

    def get_volume_stats(self, refresh: bool = False) -> dict[str, Any]:
        return {
            "volume_backend_name": "files",
            "vendor_name": "lab",
            "driver_version": "1",
            "storage_protocol": "file",
            "total_capacity_gb": CAPACITY_GIB,
            "free_capacity_gb": CAPACITY_GIB,
            "reserved_percentage": 0,
        }

    def local_path(self, volume: Volume) -> Path:
        return DIRECTORY / volume.id

    def create_volume(self, volume: Volume) -> None:
        self.local_path(volume).touch()
        self.extend_volume(volume, volume.size)

    def clone_image(self, context: object, volume: Volume, *_: object) -> tuple[None, bool]:
        self.create_volume(volume)  # Glance holds only stubs, so there is nothing to copy
        return None, True

    def extend_volume(self, volume: Volume, new_size: int) -> None:
        os.truncate(self.local_path(volume), new_size * GIB)

    def delete_volume(self, volume: Volume) -> None:
        self.local_path(volume).unlink(missing_ok=True)

    def initialize_connection(self, volume: Volume, connector: object, **_: object) -> dict[str, Any]:
        data = {"volume_id": volume.id, "device_path": str(self.local_path(volume))}
        return {"driver_volume_type": "local", "data": data}

    def _do_nothing(self, *_: object, **__: object) -> None:
        """Nova opens the file itself, so nothing is exported."""

    create_export = ensure_export = remove_export = terminate_connection = _do_nothing
