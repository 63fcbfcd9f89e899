"""Preprocess one T1 scan."""

import json
from pathlib import Path

from morphovote.exceptions import InputError, ScanError
from morphovote.imaging.checksums import compute_digests
from morphovote.imaging.io import DENSITY_STEP, read_input, write_volume
from morphovote.imaging.parameters import PreprocessingParameters
from morphovote.imaging.preprocessing import preprocess_scan
from morphovote.imaging.scanner_metadata import read_sidecar_scanner
from morphovote.imaging.template import read_template
from morphovote.jobs.files import index_by_stem


def preprocess_t1(
    *,
    image: str,
    input_mask: list[str],
    template: list[str],
    mask: str,
    tissues: str,
    gm_mni: str,
    t1_mni: str,
    aligned: list[str],
    measures: str,
    name: str,
    input_type: str,
    voxel_mm: float,
    parameters: PreprocessingParameters,
) -> None:
    try:
        raw = read_input(image)
        digests = compute_digests(image, raw)
        user_mask = read_input(input_mask[0]) if input_mask else None
        volumes, is_stripped = read_template(template), input_type == "brain"
        result = preprocess_scan(raw, volumes, voxel_mm, is_stripped, user_mask, parameters)
    except InputError as error:
        raise ScanError({name: error if image in str(error) else f"{image}: {error}"}) from error
    except (ValueError, ArithmeticError, RuntimeError) as error:  # raised by the libraries
        message = f"{image} could not be processed ({error!r}). Check that it is a T1 scan."
        raise ScanError({name: message}) from error
    write_volume(result.tissues.with_data(result.tissues.data > 0), mask)
    write_volume(result.tissues, tissues)
    write_volume(result.gm_mni, gm_mni, DENSITY_STEP, mni=True)
    write_volume(result.t1_mni, t1_mni, 1 / 128, mni=True)
    result.aligned.write(**index_by_stem(aligned))
    scanner = read_sidecar_scanner(Path(image))
    Path(measures).write_text(json.dumps(result.measures | scanner | digests))
