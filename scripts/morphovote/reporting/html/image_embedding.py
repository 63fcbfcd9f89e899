"""Images embedded in the reports as data URIs, within a size budget."""

import base64
import io
from pathlib import Path
from typing import IO

import pandas as pd
from PIL import Image

from morphovote.qc.flags import FAILURES

MAX_FIGURE_WIDTH = 1500
CSS_PIXELS_PER_DOT = 0.44
GALLERY_BYTES = 15_000_000
FULL_SIZE_COUNT = 12
MAX_IMAGE_BYTES, MIN_IMAGE_BYTES = 120_000, 12_000


def encode_data_uri(image: Image.Image, width: int, max_bytes: float = float("inf")) -> str:
    """Encode `image` as WebP, downscaling it until it takes at most `max_bytes`."""
    while True:
        thumbnail, buffer = image.convert("RGB"), io.BytesIO()
        thumbnail.thumbnail((width, 16_000))
        thumbnail.save(buffer, "WEBP", quality=80 if max_bytes > MAX_IMAGE_BYTES else 50, method=2)
        if buffer.tell() <= max_bytes:
            return "data:image/webp;base64," + base64.b64encode(buffer.getvalue()).decode()
        width = int(thumbnail.width * min(0.95, (max_bytes / buffer.tell()) ** 0.6))


def embed_figure(path: Path | IO[bytes]) -> dict[str, str | int]:
    with Image.open(path) as image:
        width = round(image.width * CSS_PIXELS_PER_DOT)
        return {"source": encode_data_uri(image, MAX_FIGURE_WIDTH), "width": width}


def sort_by_severity(qc: pd.DataFrame) -> pd.DataFrame:
    """Sort failed scans first, then by the number of flags, then by `template_fit`."""
    order = qc["flags"].map(
        lambda flags: -sum(100 if flag in FAILURES else bool(flag) for flag in flags.split(","))
    )
    table = qc.assign(order=order).sort_values(["order", "template_fit"], na_position="first")
    return table.drop(columns="order")


def allocate_gallery_bytes(scan_count: int) -> list[int]:
    """Return each image's byte limit, worst scan first. Scans beyond the budget are omitted."""
    full_count = min(scan_count, FULL_SIZE_COUNT)
    remaining_bytes = GALLERY_BYTES - full_count * MAX_IMAGE_BYTES
    reduced_count = min(scan_count - full_count, remaining_bytes // MIN_IMAGE_BYTES)
    reduced_bytes = min(MAX_IMAGE_BYTES, remaining_bytes // max(reduced_count, 1))
    return [MAX_IMAGE_BYTES] * full_count + [reduced_bytes] * reduced_count
