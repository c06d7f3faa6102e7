"""A Cinder volume's file as a loop device."""

import contextlib
import errno
import fcntl
import os
import stat
import struct
from pathlib import Path

# From linux/loop.h
LOOP_SET_CAPACITY = 0x4C07
LOOP_CONFIGURE = 0x4C0A
LOOP_CTL_GET_FREE = 0x4C82
LO_FLAGS_AUTOCLEAR = 4
LOOP_CONFIG = struct.Struct("=I56xI240x")  # only fd and info.lo_flags


def open_device(name: str, kind: int, major: int, minor: int) -> int:
    """The cloud's /dev is a plain directory, in which no device appears by itself."""
    with contextlib.suppress(FileExistsError):
        os.mknod(f"/dev/{name}", kind | 0o600, os.makedev(major, minor))
    return os.open(f"/dev/{name}", os.O_RDWR)


def find_free_loop() -> int:
    control = open_device("loop-control", stat.S_IFCHR, 10, 237)
    try:
        return fcntl.ioctl(control, LOOP_CTL_GET_FREE)
    finally:
        os.close(control)


class Volume:
    """The kernel frees the device when its last user has gone, so even a killed lab leaves none behind."""

    def __init__(self, volume_id: str, path: str, device: str) -> None:
        self.serial = volume_id[:20]  # all that virtio has room for
        self.device = device
        self.path = path
        with Path(path).open("r+b") as file:
            while not self._claim(find_free_loop(), file.fileno()):
                pass

    def _claim(self, number: int, file: int) -> bool:
        self.number = number
        self.descriptor = open_device(f"loop{number}", stat.S_IFBLK, 7, number)
        try:
            fcntl.ioctl(self.descriptor, LOOP_CONFIGURE, LOOP_CONFIG.pack(file, LO_FLAGS_AUTOCLEAR))
        except OSError as error:
            self.release()
            if error.errno == errno.EBUSY:  # another process was quicker
                return False
            raise
        return True

    def refresh_size(self) -> None:
        fcntl.ioctl(self.descriptor, LOOP_SET_CAPACITY)

    def release(self) -> None:
        os.close(self.descriptor)
