"""What a job was run on, what it wrote and cost, and how it ended. One JSON file for each job."""

import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from morphovote.exceptions import ConfigAdditions

COMPRESSED_SUFFIXES = (".gz", ".npz", ".jpg", ".png", ".pdf")
UPSTREAM_ERROR = "the job that makes one of its inputs failed."


@dataclass(frozen=True)
class JobRecord:
    outputs: dict[str, str]  # by path in the results directory: a fingerprint, once it succeeded
    digest: str = ""  # of its code, arguments and inputs, once it succeeded
    error: str = ""
    additions: ConfigAdditions = field(default_factory=dict)  # with which it could succeed
    wall_s: float = 0
    core_s: float = 0
    peak_mb: float = 0
    versions: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> JobRecord | None:
        try:
            return cls(**json.loads(path.read_bytes()))
        except OSError, ValueError, TypeError:
            return None

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(vars(self)), encoding="utf-8")


def compute_fingerprint(path: Path) -> str:
    """Return what tells whether the file was edited. A compressed file's size is enough."""
    if path.suffix in COMPRESSED_SUFFIXES:
        return str(path.stat().st_size)
    return f"{path.stat().st_size}:{zlib.crc32(path.read_bytes())}"
