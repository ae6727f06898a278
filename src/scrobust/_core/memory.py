"""How much more memory this process may take, under the limits of containers and schedulers."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_PROCESS = Path("/proc/self")


class _Files(NamedTuple):
    """Where one version of Linux's control groups keeps a group's limit, its use, and the part that is file cache."""

    limit: str
    usage: str
    cache: tuple[str, ...]


_VERSION_1 = _Files("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file"))
_VERSION_2 = _Files("memory.max", "memory.current", ("active_file", "inactive_file"))


def available_bytes() -> int:
    return max(0, min([psutil.virtual_memory().available, *_under_process_limits(), *_under_control_groups()]))


def _under_process_limits() -> Iterator[int]:
    """`ulimit -v` and `ulimit -d`, on the systems that enforce them."""
    if hasattr(psutil.Process, "rlimit"):
        process = psutil.Process()
        used = process.memory_info()
        for resource, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def _under_control_groups() -> Iterator[int]:
    for folder, files in _control_groups():
        with suppress(OSError):  # a group may have no memory controller, or hide it
            if (limit := (folder / files.limit).read_text().strip()) != "max":
                stat = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                cache = sum(int(stat.get(name, 0)) for name in files.cache)  # given up on demand
                yield int(limit) - int((folder / files.usage).read_text()) + cache


def _control_groups() -> Iterator[tuple[Path, _Files]]:
    """The process's groups and all above them: SLURM sets its limit on the job, and runs a task further down."""
    try:
        groups, mounts = ((_PROCESS / name).read_text().splitlines() for name in ("cgroup", "mountinfo"))
    except OSError:
        return
    paths = {
        name: Path(path) for _, names, path in (line.split(":", 2) for line in groups) for name in names.split(",")
    }
    for mount in mounts:
        place, _, system = mount.partition(" - ")
        (root, point), kind, options = place.split()[3:5], system.split()[0], system.split()[-1].split(",")
        controller, files = ("", _VERSION_2) if kind == "cgroup2" else ("memory", _VERSION_1)
        if controller in paths and (kind == "cgroup2" or (kind == "cgroup" and "memory" in options)):
            # A container mounts only its own part of the hierarchy.
            group = paths[controller].relative_to(root) if paths[controller].is_relative_to(root) else Path()
            yield from ((point / folder, files) for folder in (group, *group.parents))
