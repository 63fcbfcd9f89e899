"""The QC mosaic of one scan. Drawn with Pillow, which imports far faster than Matplotlib."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from morphovote.imaging.volume import Volume

TILE_MM = 220
# (axis, offset from the centre in mm): two sagittal, two coronal and two axial slices.
SLICES = [(0, -26), (0, 4), (1, -36), (1, 4), (2, -22), (2, 14)]
MNI_CENTER = np.array([0.0, -20, 6])
TISSUE_COLORS = np.array([(0, 0, 0), (0, 114, 178), (230, 159, 0), (240, 240, 240)])
OUTLINE_COLOR = (255, 60, 60)


def plot_qc_mosaic(
    name: str, scan: Volume, tissues: Volume, t1_mni: Volume, template_wm: Volume, gm_mni: Volume
) -> Image.Image:
    """Plot four rows: brain mask, segmentation, registration and grey-matter map."""
    center = tissues.with_data(tissues.data > 0).centre
    native, mni = _make_slice_points(center), _make_slice_points(MNI_CENTER)
    labels, intensity = tissues.sample_at(native, order=0).astype(int), scan.sample_at(native)
    head = _to_grayscale(intensity / np.percentile(intensity[labels > 0], 99))
    rows = {
        f"{name}: brain mask. Left is on the left": _draw_outline(head, labels > 0),
        "Tissues: CSF blue, grey matter orange, white matter white": TISSUE_COLORS[labels],
        "Warped to MNI, with the template's white matter outlined": _draw_outline(
            _to_grayscale(t1_mni.sample_at(mni) / 1.15), template_wm.sample_at(mni) > 0.5
        ),
        "Modulated grey matter in MNI space": _to_grayscale(gm_mni.sample_at(mni) / 1.5),
    }
    image = Image.fromarray(np.vstack(list(rows.values())).astype(np.uint8))
    for index, caption in enumerate(rows):
        ImageDraw.Draw(image).text(
            (4, index * TILE_MM + 2), caption, "yellow", font_size=14, stroke_width=2,
            stroke_fill="black",
        )  # fmt: skip
    return image


def _make_slice_points(center: np.ndarray) -> np.ndarray:
    """Return the world coordinates of each pixel in a row of slices, shaped (3, height, width)."""
    y, x = np.indices((TILE_MM, TILE_MM)) - TILE_MM / 2
    tiles = []
    for axis, offset in SLICES:
        tile = [x, -y]
        tile.insert(axis, np.full_like(x, offset))
        tiles.append(np.stack(tile) + center[:, None, None])
    return np.concatenate(tiles, axis=2)


def _to_grayscale(values: np.ndarray) -> np.ndarray:
    return np.repeat(255 * np.clip(values, 0, 1)[..., None], 3, axis=-1)


def _draw_outline(image: np.ndarray, region: np.ndarray) -> np.ndarray:
    return np.where((region & ~ndimage.binary_erosion(region))[..., None], OUTLINE_COLOR, image)
