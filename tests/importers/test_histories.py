"""Compare each importer with a reference implementation on random visit histories."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from tests.factories.adni import run_import, write_csv, write_scan
from tests.importers.helpers import make_t1_file, write_files

CN, MCI, AD = 1, 2, 3
START = date(2008, 5, 17)
WINDOW_MONTHS, DAYS_PER_MONTH = 36, 365.25 / 12
DIAGNOSIS_ALIASES = {
    CN: ["CN", "control"],
    MCI: ["MCI", "LMCI"],
    AD: ["Dementia", "Alzheimer's disease"],
}


def sample_history(rng, stages):
    """Return (nominal month or None, day, stage, has_scan) for each visit."""
    months = [0, *sorted(rng.choice([6, 12, 24, 36, 48, 60], rng.integers(6), replace=False))]
    visits = [(m, round(m * DAYS_PER_MONTH) + rng.integers(-20, 21) * (m > 0)) for m in months]
    visits += [(None, day + rng.integers(50, 85)) for _, day in visits if rng.random() < 0.25]
    index, history = rng.integers(len(stages)), []
    for month, day in sorted(visits, key=lambda visit: visit[1]):
        has_scan = month is not None and rng.random() < 0.8
        history.append((month, int(day), stages[index], has_scan))
        index = np.clip(index + rng.choice([-1, 0, 1], p=[0.03, 0.72, 0.25]), 0, len(stages) - 1)
    return history


def compute_expected(history, keeps_reverters=False, uses_nominal_months=False):
    """Return the label, years, follow-up and event of each scan."""
    stages = [stage for _, _, stage, _ in history]
    if stages != sorted(stages) and not keeps_reverters:
        return []
    months = [
        month if uses_nominal_months and month is not None else day / DAYS_PER_MONTH
        for month, day, _, _ in history
    ]
    scan_days, rows = [day for _, day, _, has_scan in history if has_scan], []
    timeline = list(zip(months, history, strict=True))
    for index, (_, day, stage, has_scan) in enumerate(history):
        remaining = [(m - months[index], v[1], v[2]) for m, v in timeline[index:]]
        label = {CN: "CN", MCI: "", AD: "AD"}[stage]
        if stage == MCI and any(s == AD and m <= WINDOW_MONTHS for m, _, s in remaining):
            label = "pMCI"
        elif stage == MCI and any(s == MCI and m >= WINDOW_MONTHS for m, _, s in remaining):
            label = "sMCI"
        events = [d for _, d, s in remaining if s == AD]
        outcome = [((events or [remaining[-1][1]])[0] - day) / 365.25, bool(events)]
        if has_scan:
            rows.append(
                [label, (day - scan_days[0]) / 365.25, *([np.nan] * 2 if stage == AD else outcome)]
            )
    return rows


def write_adni(directory, histories, rng):
    rows = []
    for rid, history in enumerate(histories, start=1):
        for month, day, stage, has_scan in history:
            code = {None: "uns1", 0: "bl"}.get(month) or f"m{month:02d}"
            visit_date = START + timedelta(day)
            rows.append({"RID": rid, "VISCODE2": code, "EXAMDATE": visit_date, "DIAGNOSIS": stage})
            if has_scan:
                write_scan(directory, rid, len(rows), visit_date)
    return ["adni", directory / "ADNI", "--clinical", write_shuffled(directory, rows, rng)]


def write_bids(directory, histories, rng):
    files = {}
    for subject, history in enumerate(histories):
        table = "session_id,acq_time,diagnosis\n"
        for index, (_, day, stage, has_scan) in enumerate(history):
            table += (
                f"ses-{index + 1},{START + timedelta(day)},{rng.choice(DIAGNOSIS_ALIASES[stage])}\n"
            )
            files |= make_t1_file(subject, index + 1) if has_scan else {}
        files[f"sub-{subject}/sub-{subject}_sessions.tsv"] = table
    return ["bids", write_files(directory / "bids", files)]


def write_oasis2(directory, histories, rng):
    rows = [
        {"MRI ID": f"OAS2_{subject:04d}_MR{index + 1}", "MR Delay": day, "Age": 70}
        | {"CDR": rng.choice([0.5, 1]) * (stage == AD)}
        for subject, history in enumerate(histories)
        for index, (_, day, stage, _) in enumerate(history)
    ]
    return ["oasis", "--clinical", write_shuffled(directory, rows, rng)]


def write_oasis3(directory, histories, rng, as_clinica=False):
    rows, files = [], {}
    for number, history in enumerate(histories):
        subject, table = f"OAS3{number:04d}", "session_id,source_session_id,cdr\n"
        for month, day, stage, has_scan in history:
            rows.append({"OASISID": subject, "days_to_visit": day, "age at visit": 70})
            rows[-1] |= {"CDRTOT": int(stage == AD), "dx1": "AD Dementia" if stage == AD else "."}
            if has_scan and as_clinica:
                files |= make_t1_file(subject, f"M{month:03d}")
                table += f"ses-M{month:03d},d{day:04d},0\n"
                files[f"sub-{subject}/sub-{subject}_sessions.tsv"] = table
            elif has_scan:
                files[f"{subject}_MR_d{day:04d}/anat1/sub-{subject}_T1w.nii.gz"] = ""
    table = write_shuffled(directory, rows, rng)
    return [
        "bids" if as_clinica else "oasis",
        write_files(directory / "in", files),
        "--clinical",
        table,
    ]


def write_clinica_oasis3(directory, histories, rng):
    return write_oasis3(directory, histories, rng, as_clinica=True)


def write_shuffled(directory, rows, rng):
    return write_csv(directory / "clinical.csv", rng.permutation(rows).tolist())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "write_layout", [write_adni, write_bids, write_oasis2, write_oasis3, write_clinica_oasis3]
)
def test_labels_times_and_events_match_reference(tmp_path, write_layout, seed):
    rng, is_oasis2 = np.random.default_rng(seed), write_layout is write_oasis2
    stages = [CN, MCI, AD] if write_layout in (write_adni, write_bids) else [CN, AD]
    histories = [sample_history(rng, stages) for _ in range(60)]
    if is_oasis2:  # every row of its table is a scan
        histories = [[(*visit[:3], True) for visit in history] for history in histories]
    sheet, _ = run_import(tmp_path, *write_layout(tmp_path, histories, rng))
    rows = [
        row for h in histories for row in compute_expected(h, is_oasis2, write_layout is write_adni)
    ]
    expected = pd.DataFrame(rows, columns=["diagnosis", "years", "followup_years", "converted"])
    assert expected["converted"].sum() > 3
    assert sheet["diagnosis"].tolist() == expected["diagnosis"].tolist()
    times = expected.columns[1:]
    np.testing.assert_allclose(sheet[times], expected[times].astype(float), atol=1e-4)
