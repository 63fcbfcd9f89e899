"""Figures of atlases, and of maps in MNI space overlaid on the template."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from morphovote.imaging.volume import Volume
from morphovote.reporting.plotting.style import make_subplots

AXIAL_MM = [-28, -16, -2, 14, 30, 46]
ATLAS_Y_MM, ATLAS_Z_MM = -18, 12
COLOR_LIMIT_PERCENTILE = 99.8


def plot_selection_frequencies(maps: Mapping[str, Volume], template: Volume) -> Figure:
    """Plot maximum intensity projections, so that no selected voxel is hidden."""
    figure, axes = make_subplots(len(maps), 2, 0.44, margin=0.7)
    for axis, (title, volume) in zip(axes, maps.items(), strict=True):
        resampled, brain = volume.resample_to(template.grid, order=0).data, template.data
        background = _tile_slices([brain.mean(axis=i) for i in (0, 1, 2)])
        peaks = _tile_slices([resampled.max(axis=i) for i in (0, 1, 2)])
        axis.imshow(background, cmap="Greys", vmin=0, vmax=3 * background.max(), origin="lower")
        opacity = np.clip(peaks / 0.1, 0, 1)
        image = axis.imshow(peaks, cmap="magma_r", vmin=0, vmax=1, alpha=opacity, origin="lower")
        axis.text(brain.shape[1], 4, "L", fontsize=7)
        axis.text(brain.shape[1] + brain.shape[0], 4, "L", fontsize=7)
        axis.set_title(f"{title} (maximum {volume.data.max():.2f})")
        axis.set_axis_off()
    label = "Selection frequency over folds and atlases"
    figure.colorbar(image, ax=axes, location="bottom", shrink=0.5, aspect=40, label=label)
    return figure


def plot_signed_maps(maps: Mapping[str, Volume], template: Volume, label: str) -> Figure:
    """Plot axial slices of each map on a common colour scale."""
    figure, axes = make_subplots(max(len(maps), 1), 1 if len(maps) == 1 else 2, 0.25, margin=0.8)
    for axis in axes:
        axis.set_axis_off()
    if not maps:
        axes[0].text(0.5, 0.5, "No class was split.", ha="center")
        return figure
    z_indices = [round((mm - template.affine[2, 3]) / template.affine[2, 2]) for mm in AXIAL_MM]
    points = template.grid.get_points()[..., z_indices]
    brain = _tile_slices(list(np.moveaxis(template.data[..., z_indices], -1, 0)))
    slices = [_tile_slices(list(np.moveaxis(m.sample_at(points), -1, 0))) for m in maps.values()]
    limit = np.percentile(np.abs(slices)[:, brain > 0], COLOR_LIMIT_PERCENTILE) or 1
    for axis, title, values in zip(axes, maps, slices, strict=True):
        axis.imshow(np.ma.masked_equal(brain, 0), cmap="gray", vmin=-0.7, vmax=1, origin="lower")
        opacity = np.clip(2.5 * np.abs(values) / limit - 0.3, 0, 1)
        image = axis.imshow(
            values, cmap="RdBu_r", vmin=-limit, vmax=limit, alpha=opacity, origin="lower"
        )
        axis.text(0, 4, "L", fontsize=7)
        axis.set_title(title)
    figure.colorbar(image, ax=axes, location="bottom", shrink=0.5, aspect=40, label=label)
    return figure


def plot_atlas_slices(atlases: Mapping[str, Volume]) -> Figure:
    """Plot an axial and a coronal slice of each atlas."""
    figure, axes = make_subplots(len(atlases) or 1, 5, 2.25)
    axes[0].set_title("No atlas was found", fontsize=7)
    for axis, (title, atlas) in zip(axes, atlases.items(), strict=False):
        _, y, z, _ = np.round(np.linalg.solve(atlas.affine, [0, ATLAS_Y_MM, ATLAS_Z_MM, 1]))
        slices = np.hstack([atlas.data[:, int(y), :], atlas.data[:, :, int(z)]])
        axis.imshow(
            slices.T, origin="lower", cmap="gray", vmin=0, vmax=1.1, interpolation="bilinear"
        )
        axis.set_title(title, fontsize=7)
        axis.text(0.02, 0.99, "L", color="white", va="top", transform=axis.transAxes)
        axis.set_axis_off()
    return figure


def _tile_slices(tiles: list[np.ndarray]) -> np.ndarray:
    height = max(tile.shape[1] for tile in tiles)
    return np.vstack([np.pad(tile, [(0, 0), (0, height - tile.shape[1])]) for tile in tiles]).T
