"""Installs and removes the service of one repository. It writes one file, and that holds no setting or secret."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from sidecar.errors import InvalidRequest, SidecarError
from sidecar.files import replace_file
from sidecar.system.autostart.launchd import Launchd
from sidecar.system.autostart.manager import ServiceManager, ServiceSpec
from sidecar.system.autostart.systemd import Systemd
from sidecar.system.autostart.task_scheduler import TaskScheduler
from sidecar.system.in_use import remove_file


def system_for(root: Path, program: Sequence[str], platform: str = sys.platform) -> ServiceManager:
    """A service starts with a bare PATH, so it is given this shell's, where git and the workers' programs are."""
    folders = dict.fromkeys(folder for folder in os.get_exec_path() if os.path.isabs(folder))
    environment = {"HOME": str(Path.home()), "PATH": os.pathsep.join(folders)}
    job = ServiceSpec(root, (*program, "service", "run", "--root", str(root)), environment)
    if platform == "darwin":
        return Launchd(job)
    if platform == "linux":
        return Systemd(job)
    if platform == "win32":
        return TaskScheduler(job)
    raise InvalidRequest("A service needs Linux, macOS or Windows; have your own supervisor run `sidecar serve`.")


def install(system: ServiceManager) -> bool:
    """Whether its file was new or has changed. If the system refuses it, the file is put back as it was."""
    file, definition = system.file, system.definition()
    earlier = file.read_bytes() if file.exists() else None
    is_changed = definition != earlier
    if is_changed:
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(file, definition, mode=0o644)
    try:
        system.start(is_changed=is_changed)
    except SidecarError:
        if earlier is None:
            uninstall(system)
        else:
            replace_file(file, earlier, mode=0o644)
        raise
    return is_changed


def uninstall(system: ServiceManager) -> list[str]:
    """The file goes even if the system cannot be reached, so that nothing starts at the next login. Gives warnings."""
    warnings = []
    try:
        system.check()
        system.stop()
    except SidecarError as error:
        warnings.append(f"The service could not be stopped, so run `sidecar down` too. {error}")
    remove_file(system.file)
    if not warnings:
        try:
            system.forget()
        except PermissionError as error:
            warnings.append(f"{error.filename} is in use or protected, and stays; it is safe to delete.")
    return warnings
