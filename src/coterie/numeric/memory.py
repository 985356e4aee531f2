"""Refusing a job that cannot fit, before it starts."""

from pathlib import Path

from coterie.errors import InputError

ALWAYS_FITS = 200_000_000
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_bytes() -> int:
    import psutil

    available = psutil.virtual_memory().available
    if CONTAINER_LIMIT.exists() and (limit := CONTAINER_LIMIT.read_text().strip()).isdigit():
        return min(available, int(limit) - psutil.Process().memory_info().rss)
    return available


def require_memory(needed: int, job: str) -> None:
    if needed > ALWAYS_FITS and needed > (available := available_bytes()):
        raise InputError(
            f"{job} needs about {needed / 1e9:.1f} GB of memory beyond the network itself, "
            f"and {available / 1e9:.1f} GB are free"
        )
