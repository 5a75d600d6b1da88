"""Keeps one descriptor open for good, in this process and in every program that it starts."""

import ctypes
import errno
import fcntl
import os
import struct
from typing import NamedTuple

from . import linux


class _Calls(NamedTuple):
    architecture: int
    close: int
    fcntl: int
    ioctl: int
    dup2: int
    dup3: int


# arm64 has no dup2.
_CALLS = {"x86_64": _Calls(0xC000003E, 3, 72, 16, 33, 292), "aarch64": _Calls(0xC00000B7, 57, 25, 29, 24, 24)}
_CLOSE_RANGE = 436
_LOAD, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x15, 0x25, 0x06
# Offsets in `struct seccomp_data`. A descriptor is 32 bits wide, so the low half of an argument is all that counts.
_NUMBER, _ARCHITECTURE, _FIRST, _SECOND = 0, 4, 16, 24
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x50000
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2

# An operation, its value, and for a test the labels to go to when it holds and when it does not. None is the next step.
_Step = tuple[int, int] | tuple[int, int, str | None, str | None]


def pin(descriptor: int) -> None:
    """Programs close unknown descriptors before they start others. Such a call now succeeds and does nothing."""
    machine = os.uname().machine
    if machine not in _CALLS:
        raise OSError(errno.ENOSYS, f"the seccomp filter knows x86-64 and arm64, and this is {machine}")
    code = _assemble(_program(_CALLS[machine], descriptor))
    buffer = ctypes.create_string_buffer(code)
    linux.forbid_new_privileges()
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    linux.call("installing a seccomp filter", "prctl", _PR_SET_SECCOMP, _MODE_FILTER, program, 0, 0)


def _program(calls: _Calls, descriptor: int) -> dict[str, list[_Step]]:
    return {
        "start": [
            (_LOAD, _ARCHITECTURE),
            (_IF_EQUAL, calls.architecture, None, "allow"),
            (_LOAD, _NUMBER),
            (_IF_EQUAL, calls.close, "close", None),
            (_IF_EQUAL, calls.ioctl, "close", None),
            (_IF_EQUAL, calls.fcntl, "fcntl", None),
            (_IF_EQUAL, calls.dup2, "replace", None),
            (_IF_EQUAL, calls.dup3, "replace", None),
            (_IF_EQUAL, _CLOSE_RANGE, "range", "allow"),
        ],
        "fcntl": [(_LOAD, _SECOND), (_IF_EQUAL, fcntl.F_SETFD, "close", "allow")],
        "close": [(_LOAD, _FIRST), (_IF_EQUAL, descriptor, "ignore", "allow")],
        "replace": [(_LOAD, _SECOND), (_IF_EQUAL, descriptor, "refuse", "allow")],
        # An error here would send glibc's `closefrom` into a loop that ends only when no descriptor is left.
        "range": [
            (_LOAD, _FIRST),
            (_IF_ABOVE, descriptor, "allow", None),
            (_LOAD, _SECOND),
            (_IF_ABOVE, descriptor - 1, "ignore", "allow"),
        ],
        "allow": [(_RETURN, _ALLOW)],
        "ignore": [(_RETURN, _FAIL_WITH | 0)],
        "refuse": [(_RETURN, _FAIL_WITH | errno.EBADF)],
    }


def _assemble(blocks: dict[str, list[_Step]]) -> bytes:
    steps: list[_Step] = []
    labels = {}
    for label, block in blocks.items():
        labels[label] = len(steps)
        steps += block
    code = b""
    for index, (operation, value, *targets) in enumerate(steps):
        jumps = [labels[target] - index - 1 if isinstance(target, str) else 0 for target in targets or (None, None)]
        code += struct.pack("HBBI", operation, *jumps, value)
    return code
