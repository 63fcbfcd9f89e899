"""Preprocessing of real scans, compared with manual and FreeSurfer labels."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from morphovote.exceptions import InputError
from morphovote.imaging.atlases import make_atlas, warp_to_atlas
from morphovote.imaging.bias_correction import correct_bias
from morphovote.imaging.desikan_killiany import HIPPOCAMPI, read_labels
from morphovote.imaging.io import read_input, reorient_to_ras
from morphovote.imaging.parameters import DEFAULT_PARAMETERS
from morphovote.imaging.preprocessing import preprocess_scan
from morphovote.imaging.registration.displacement_fields import apply_warp, warp_density
from morphovote.imaging.tissue_segmentation import GM, WM
from morphovote.qc.flags import compute_flags
from tests.factories.hippocampal_atrophy import read_manual_hippocampi, shrink_label
from tests.factories.image_artifacts import (
    center_intensities,
    compare_gm_maps,
    pitch_head,
    swap_axes,
)
from tests.helpers import compute_dice


def read_sibling(path, suffix):
    return read_input(path.with_name(path.name.replace("T1w", suffix)))


@pytest.fixture(scope="module")
def labeled(real, template):
    """The path and preprocessing result of the first and last labelled brains."""
    files = real("labelled/*_T1w.nii.gz")
    return [
        (path, preprocess_scan(read_input(path), template, 1.5, True))
        for path in (files[0], files[-1])
    ]


@pytest.fixture(scope="module")
def head(real):
    labels = real("heads/*_aseg.mgz")[0]
    return read_input(str(labels).replace("aseg", "T1w")), read_input(labels).data > 0


def test_gm_segmentation_matches_manual_labels(labeled):
    for path, result in labeled:
        names = pd.read_csv(path.with_name("label_names.csv"))
        gm_mask = np.isin(
            read_sibling(path, "labels").data, names["Label Number"][names["Class"] == "GM"]
        )
        assert compute_dice(result.tissues.data == GM, gm_mask) > 0.79
        assert result.gm_mni.ml == pytest.approx(result.measures["gm_ml"], rel=0.02)
        assert result.measures["min_jacobian"] > 0


def measure_hippocampi(result):
    labels, gm = read_labels()[0], result.gm_mni
    return gm.with_data(
        gm.data * labels.with_data(np.isin(labels.data, HIPPOCAMPI)).average_to_grid(gm.grid).data
    ).ml


def test_hippocampal_volume_and_synthetic_atrophy_are_recovered(labeled, template):
    for path, result in labeled:
        assert measure_hippocampi(result) == pytest.approx(
            read_manual_hippocampi(path).ml, rel=0.08
        )
    path, result = labeled[0]
    scan, loss = shrink_label(read_input(path), read_manual_hippocampi(path), 0.15)
    assert loss == pytest.approx(0.15, abs=0.03)
    measured_loss = 1 - measure_hippocampi(
        preprocess_scan(scan, template, 1.5, True)
    ) / measure_hippocampi(result)
    assert 0.8 < measured_loss / loss < 1.1


def test_periventricular_voxels_are_not_labeled_gm(labeled):
    path, result = labeled[1]
    names, labels = (
        pd.read_csv(path.with_name("label_names.csv")),
        read_sibling(path, "labels").data,
    )

    def dilate_labels(pattern, voxels):
        label_ids = names["Label Number"][names["Label Name"].str.contains(pattern)]
        return ndimage.binary_dilation(np.isin(labels, label_ids), iterations=voxels)

    rim = (
        dilate_labels("Lateral Ventricle", 1)
        & dilate_labels("Cerebral White", 1)
        & ~dilate_labels("Caudate|Thal|Hippo", 4)
    )
    assert (result.tissues.data[rim] == GM).mean() < 0.15


def test_aligned_gm_excludes_only_cerebellum(labeled):
    for path, result in labeled:
        names = pd.read_csv(path.with_name("label_names.csv"))
        label_ids = names["Label Number"][names["Label Name"].str.contains("Cerebell")]
        cerebrum = (result.tissues.data == GM) & ~np.isin(
            read_sibling(path, "labels").data, label_ids
        )
        assert result.aligned.gm.ml == pytest.approx(
            result.tissues.with_data(cerebrum).ml, rel=0.03
        )


@pytest.mark.parametrize("direct", [False, True])
def test_atlas_registration_improves_dice_and_preserves_volume(labeled, direct):
    atlas, scan = make_atlas(labeled[0][1].aligned), labeled[1][1].aligned
    warp = warp_to_atlas(scan, atlas, direct, DEFAULT_PARAMETERS)
    before, after = (
        compute_dice(atlas.gm.data > 0.3, gm.data > 0.3)
        for gm in (scan.gm, apply_warp(scan.gm, warp))
    )
    assert after > before + 0.08
    assert warp_density(scan.gm, warp).ml == pytest.approx(scan.gm.ml, rel=0.02)


def test_strong_bias_field_is_removed(labeled):
    path, result = labeled[0]
    scan = read_input(path)
    x, y, _ = np.indices(scan.data.shape, sparse=True)
    field = 0.6 + 0.9 * np.exp(-((x - 30) ** 2 + (y - 60) ** 2) / (2 * 70**2))
    reference, biased = (
        correct_bias(scan.with_data(scan.data * f), scan.data > 0, DEFAULT_PARAMETERS).data
        for f in (1, field)
    )
    wm_mask = result.tissues.data == WM
    assert np.std(biased[wm_mask] / reference[wm_mask]) < 0.01


@pytest.fixture(scope="module")
def stripped(head, template):
    return preprocess_scan(head[0], template, 2.0, stripped=False)


def test_pitched_head_with_signed_intensities_matches_reference(head, stripped, template):
    scan = center_intensities(pitch_head(reorient_to_ras(head[0]), -40))
    result = preprocess_scan(scan, template, 2.0, stripped=False)
    change, correlation = compare_gm_maps(result.gm_mni, stripped.gm_mni)
    assert abs(change) < 0.03
    assert correlation > 0.93
    assert compute_flags(pd.DataFrame([result.measures]).assign(same_as="")) == [""]


def test_skull_stripping_and_user_mask_preserve_laterality(head, stripped, template):
    (scan, brain), result = head, stripped
    mask = result.tissues.data > 0
    assert mask[brain].mean() > 0.99
    assert mask.sum() < 1.4 * brain.sum()
    assert result.gm_mni.ml == pytest.approx(
        result.tissues.with_data(result.tissues.data == GM).ml, rel=0.02
    )

    # A corrected mask replaces the automatic one. This one lacks a piece of the left hemisphere.
    get_points = scan.grid.get_points()
    center = get_points[:, brain].mean(axis=1) + np.array([-50, 0, 10])
    corrected = mask & (np.linalg.norm(get_points.T - center, axis=-1).T > 20)
    corrected_result = preprocess_scan(
        scan, template, 2.0, stripped=False, mask=scan.with_data(corrected)
    )
    assert np.array_equal(corrected_result.tissues.data > 0, corrected)
    loss = (result.gm_mni.data - corrected_result.gm_mni.data) * result.gm_mni.grid.voxel_ml
    left = result.gm_mni.grid.get_points()[0] < 0
    assert loss[left].sum() > abs(loss[~left].sum()) + 5


def test_whole_head_is_rejected_as_stripped_input(head, template):
    with pytest.raises(InputError, match="set `input: head`"):
        preprocess_scan(head[0], template, 2.0, stripped=True)


def test_qc_flags_only_swapped_axes_and_mask_with_neck(labeled, template):
    brain = reorient_to_ras(read_input(labeled[0][0]))
    swapped = swap_axes(brain)
    padded = np.pad(brain.data, ((0, 0), (0, 0), (50, 0)))
    x, y, _ = np.argwhere(brain.data > 0).mean(axis=0).astype(int)
    neck = padded[x - 30 : x + 30, y - 45 : y + 15, 5:100]
    neck[neck == 0] = np.median(brain.data[brain.data > 0]) / 2
    failed = [
        preprocess_scan(scan, template, 3, True) for scan in (swapped, brain.with_data(padded))
    ]
    good = [*(result for _, result in labeled), preprocess_scan(brain, template, 6, True)]
    measures = pd.DataFrame(result.measures for result in good + failed)
    first, last, coarse, swapped_flags, with_neck = compute_flags(measures.assign(same_as=""))
    assert first == last == coarse == ""
    assert {"poor_fit", "wrong_axes"} & set(swapped_flags.split(","))
    assert "bad_mask" in with_neck
