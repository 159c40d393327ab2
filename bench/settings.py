"""What the command line asked of a suite."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path


class Unavailable(Exception):
    """A suite lacks something optional, such as the real data, and is skipped."""


@dataclass(frozen=True)
class Settings:
    filters: tuple[str, ...]
    seed: int
    repeats: int
    peers: bool
    l0learn_python: str | None
    data_dir: Path
    build_dir: Path
    exact_python: str | None = None

    def wants(self, job: str) -> bool:
        """Whether the job's name holds every comma-separated part of some filter."""
        return any(all(part.strip() in job for part in text.split(",")) for text in self.filters)

    def has_peer(self, module: str) -> bool:
        return self.peers and find_spec(module) is not None

    def data_file(self, name: str) -> Path:
        path = self.data_dir / name
        if not path.exists():
            raise Unavailable(f"{name} is not in the data folder; see --data-dir")
        return path
