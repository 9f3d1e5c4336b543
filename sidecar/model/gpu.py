"""How much memory this machine's GPU has, which Ollama's API does not tell, and what a model needs of it."""

import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sidecar.system.memory import unified_memory
from sidecar.system.programs import find_program

GIB = 2**30

# WSL keeps nvidia-smi here, and a service's PATH lacks it.
_WSL_PROGRAMS = "/usr/lib/wsl/lib"
_PROGRAM_SECONDS = 5
# A processor's built-in graphics report up to this much, and Ollama does not use them.
_BUILT_IN_BYTES = 2 * GIB
_CACHE_BYTES_A_TOKEN_AND_BILLION = 13_000
# Larger models add width or experts, which take next to nothing for each token.
_MOST_BILLIONS_WITH_CACHE = 20


@dataclass(frozen=True)
class GpuMemory:
    """`size` is in bytes. `origin` ends the phrase "the 8 GB ..."."""

    size: float
    origin: str

    def __str__(self) -> str:
        return f"the {self.size / GIB:.0f} GB {self.origin}"


def bytes_needed(weights: float, billions: float, window: int) -> float:
    """An estimate for one call at a time. The GPU share of the loaded model corrects it."""
    return 1.05 * weights + window * min(billions, _MOST_BILLIONS_WITH_CACHE) * _CACHE_BYTES_A_TOKEN_AND_BILLION


def find_gpu_memory() -> GpuMemory | None:
    """Blocks. Cards of one maker count together, since Ollama spreads a model over them."""
    if installed := unified_memory():
        return mac_memory(installed)
    return nvidia_memory() or amd_memory(Path("/sys/class/drm"))


def mac_memory(installed: int) -> GpuMemory:
    """macOS lets the GPU have two thirds of the memory, and three quarters on the larger machines."""
    return GpuMemory(installed * (3 / 4 if installed >= 36 * GIB else 2 / 3), "that this Mac's GPU may use")


def nvidia_memory() -> GpuMemory | None:
    program = find_program("nvidia-smi") or find_program("nvidia-smi", _WSL_PROGRAMS)
    if program is None:
        return None
    try:
        listed = subprocess.run(
            [program, "--query-gpu=memory.total", "--format=csv,noheader,nounits"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROGRAM_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return _together([int(word) * 2**20 for word in listed.stdout.split() if word.isdigit()], "NVIDIA")


def amd_memory(devices: Path) -> GpuMemory | None:
    sizes = []
    for file in devices.glob("renderD*/device/mem_info_vram_total"):
        with suppress(OSError, ValueError):
            sizes.append(int(file.read_text()))
    return _together([size for size in sizes if size > _BUILT_IN_BYTES], "AMD")


def _together(sizes: list[int], maker: str) -> GpuMemory | None:
    return GpuMemory(sum(sizes), f"of this machine's {maker} card{'s' * (len(sizes) > 1)}") if sizes else None
