"""The memory guard, under the limits that containers and schedulers set."""

import sys

import psutil
import pytest

from scrobust._core import limits, memory

MB = 10**6
VERSION_1 = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file", str(2**63 - 4096)
VERSION_2 = "memory.max", "memory.current", "inactive_file", "max"


@pytest.mark.parametrize(
    ("files", "groups", "system", "root", "job"),
    [
        (VERSION_2, "0::/slurm/job/task", "cgroup2 cgroup2 rw", "/", "slurm/job"),
        (VERSION_2, "0::/task", "cgroup2 cgroup2 rw", "/", ""),
        (VERSION_1, "5:cpu:/\n4:memory:/slurm/job/task\n0::/", "cgroup cgroup rw,memory", "/", "slurm/job"),
        (VERSION_1, "4:cpu,memory:/docker/id/task", "cgroup cgroup rw,cpu,memory", "/docker/id", ""),
    ],
)
def test_a_limit_on_the_job_holds_for_its_task(tmp_path, monkeypatch, files, groups, system, root, job):
    limit, usage, cache, unlimited = files
    mount = tmp_path / "mount"
    for folder, value in (mount / job, str(100 * MB)), (mount / job / "task", unlimited):
        folder.mkdir(parents=True)
        (folder / limit).write_text(f"{value}\n")
        (folder / usage).write_text(f"{90 * MB}\n")
        (folder / "memory.stat").write_text(f"anon {60 * MB}\n{cache} {30 * MB}\n")
    (tmp_path / "cgroup").write_text(groups)
    (tmp_path / "mountinfo").write_text(f"1 0 8:1 / / rw - ext4 disk rw\n2 1 0:3 {root} {mount} rw shared:4 - {system}")
    monkeypatch.setattr(memory, "_PROCESS", tmp_path)
    assert memory.available_bytes() == 40 * MB
    with pytest.raises(ValueError, match="GB is available"):
        limits.check_matrix(100_000, 30)


def test_a_system_without_control_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_PROCESS", tmp_path)
    assert 0 < memory.available_bytes() <= psutil.virtual_memory().total


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce these limits")
@pytest.mark.parametrize(("name", "field"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_process_limits(name, field):
    process, resource = psutil.Process(), getattr(psutil, name)
    before = process.rlimit(resource)
    process.rlimit(resource, (getattr(process.memory_info(), field) + 200 * MB, before[1]))
    try:
        available = memory.available_bytes()
    finally:
        process.rlimit(resource, before)
    assert available == pytest.approx(200 * MB, rel=0.2)
