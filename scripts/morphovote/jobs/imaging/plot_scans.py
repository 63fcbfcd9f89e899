"""Save one scan's QC mosaic."""

from morphovote.imaging.io import read_input, read_volume
from morphovote.reporting.formatting import Captions
from morphovote.reporting.plotting.qc_mosaic import plot_qc_mosaic


def plot_scan(*, image: str, mosaic: str, name: str, captions: Captions, **layers: str) -> None:
    title = f"{name} (simulated)" if captions["simulated"] else name
    volumes = {layer: read_volume(path) for layer, path in layers.items()}
    plot_qc_mosaic(title, read_input(image), **volumes).save(mosaic, quality=85)
