"""Time import and validation of large synthetic downloads, a DICOM scan and a large QC page.

python -m benchmarks.bench_importers DIRECTORY importing checking dicom_head readme qc_page
"""

import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import dcm2niix

from benchmarks.cli import run_parts
from benchmarks.resource_usage import time_snakemake
from morphovote.io.tsv import read_tsv
from tests.factories.adni import get_visit_date, make_series_directory, write_csv
from tests.factories.adni_images import STANDARD_SERIES, write_download
from tests.factories.dicom import write_series
from tests.helpers import PROJECT_DIRECTORY, find_real_files
from tests.reporting.browser import open_page
from tests.reporting.test_qc_report import write_qc_page

SLICE_COUNT = 176
SERIES_DESCRIPTIONS = [
    STANDARD_SERIES,
    f"{STANDARD_SERIES}_ND",
    "Sagittal_3D_FLAIR",
    "AAHead_Scout",
]


def time_command(command, directory):
    start, bin_directory = time.perf_counter(), Path(sys.executable).parent
    path = {"PATH": f"{bin_directory}:{os.environ['PATH']}"}
    subprocess.run(command, shell=True, cwd=directory, env=os.environ | path, check=True)
    print(f"{time.perf_counter() - start:.1f} s: {command}", flush=True)


def time_import(directory):
    """Import up to 20,000 series of 176 files: one real header, and links to an empty file."""
    for count in (500, 5000):
        root, visits = directory / f"download{count}", []
        for rid in range(1, count + 1):
            visits.append({"RID": rid, "VISCODE": "bl", "EXAMDATE": get_visit_date(0), "DX": "CN"})
            for index, name in enumerate(SERIES_DESCRIPTIONS):
                series = make_series_directory(root, rid, 10 * rid + index, description=name)
                if not (series / "1.dcm").exists():
                    write_series(series, slices=1)
                    (series / "2.dcm").touch()
                    for number in range(3, SLICE_COUNT + 1):
                        os.link(series / "2.dcm", series / f"{number}.dcm")
        write_csv(root / "ADNIMERGE.csv", visits)
        time_command(
            "morphovote import adni ADNI --clinical ADNIMERGE.csv --force >/dev/null", root
        )


def time_validation(directory):
    """Time validation and DAG construction for the sheets of `importing`: 500 and 5,000 scans."""
    for root in sorted(directory.glob("download*")):
        time_command(
            "morphovote run --cores 1 -n preprocess --config samples=samples.tsv >/dev/null", root
        )


def compare_dicom_with_nifti(directory):
    """Compare the map from a DICOM directory with the map from dcm2niix's NIfTI file."""
    with tarfile.open(find_real_files("dicom/uih_head.tar.xz")[0]) as archive:
        archive.extractall(directory / "head", filter="data")
    dcm2niix.main(
        ["-w", "1", "-f", "head", "-o", str(directory), str(directory / "head")], check=True
    )
    maps = []
    for name in ("head", "head.nii"):
        (run_directory := directory / f"from {name}").mkdir(exist_ok=True)
        (run_directory / "sheet.csv").write_text(f"subject,image\ns,../{name}\n")
        print(name, time_snakemake(run_directory, {"samples": "sheet.csv"}, "preprocess", cores=1))
        maps.append((run_directory / "results/scans/s/gm_mni.nii.gz").read_bytes())
        for table in ("logs/costs.tsv", "scans/qc.tsv"):
            print(read_tsv(run_directory / "results" / table).T)
    print("The maps are identical:", maps[0] == maps[1])


def time_readme_commands(directory):
    """Run the README's commands verbatim on 30 real head scans with arbitrary labels."""
    (root := directory / "readme").mkdir(parents=True, exist_ok=True)
    write_download(root, find_real_files("lifespan/*.nii.gz")[:30], ["CN"] * 15 + ["Dementia"] * 15)
    for line in (PROJECT_DIRECTORY / "README.md").read_text().splitlines():
        if line.startswith("morphovote "):
            time_command(line, root)


def time_qc_page(directory):
    actions = {
        "sort": "sort.value = 'gm_ml'; sort.dispatchEvent(new Event('change'))",
        "search": "search.value = 's4'; search.dispatchEvent(new Event('input'))",
        "enlarge": "gallery.lastElementChild.querySelector('button').click()",
    }
    for count in (500, 5000):
        (root := directory / f"qc{count}").mkdir(parents=True)
        with open_page(write_qc_page(root, count)) as page:
            load = "return performance.getEntriesByType('navigation')[0].duration"
            times = {"load": page.execute_script(load)}
            for name, action in actions.items():
                times[name] = page.execute_async_script(
                    "const {sort, search} = document.all, done = arguments[0];"
                    f"const start = performance.now(); {action};"
                    "requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)))"
                )
        print(count, {name: f"{ms:.0f} ms" for name, ms in times.items()})


if __name__ == "__main__":
    run_parts(
        __doc__,
        importing=time_import,
        checking=time_validation,
        dicom_head=compare_dicom_with_nifti,
        readme=time_readme_commands,
        qc_page=time_qc_page,
    )
