"""Import a BIDS dataset, such as the output of Clinica's converters."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from morphovote.cohort.missing_values import is_missing
from morphovote.cohort.sample_sheet import normalize_label
from morphovote.cohort.timepoints import find_ambiguous_timepoints, sort_timepoints
from morphovote.exceptions import InputError
from morphovote.importers import diagnosis_labels, oasis3
from morphovote.importers.bids_entities import T1_NAME, make_session_entries
from morphovote.importers.bids_sessions import Cells, Session, read_table, sort_sessions
from morphovote.importers.diagnosis_labels import Assessment, Stage, parse_stage, withhold_outcome
from morphovote.importers.import_manifest import DAYS_PER_YEAR, Entry
from morphovote.io.filesystem import walk_files
from morphovote.io.number_parsing import CENSORING_SIGN, parse_small_number

ANAT_DIRECTORY = re.compile(r"sub-[^/]+/(?:(ses-[^/]+)/)?anat")
DIAGNOSIS_COLUMNS = ("diagnosis", "dx", "pathology")
BASELINE_DIAGNOSIS_COLUMNS = (*DIAGNOSIS_COLUMNS, "diagnosis_bl", "diagnosis_sc")
# Sample sheet column -> Clinica column.
CLINICA_COLUMNS = {
    "head_size": "adni_icv",
    "education": "education_level",
    "mmse": "mms",
    "abeta": "adni_abeta",
    "tau": "adni_tau",
    "ptau": "adni_ptau",
}
# Columns that Clinica's OASIS-3 converter joins to each session.
OASIS3_SCORES = (
    "mmse", "cdr", "commun", "dx1", "homehobb", "judgment", "memory", "orient", "perscare",
    "sumbox", "apoe",
)  # fmt: skip
OASIS3_PREFIX = "sub-OAS3"
MAX_HEAD_ML = 10_000

Sessions = Mapping[str, Session]


def import_bids(
    root: Path, window: float, min_control_age: float | None, clinical: Path | None, max_gap: float
) -> list[Entry]:
    """Import `root`. `clinical` is OASIS-3's original table, which replaces the session scores."""
    scans = _find_scans(root)
    participants = read_table(root / "participants.tsv", "participant_id", "sub-")
    entries = [
        Entry(subject, reason="no T1w image")
        for subject in sorted(scans.keys() | participants.keys())
        if not scans.get(subject)
    ]
    sessions = {s: _read_sessions(root / s, paths) for s, paths in scans.items() if paths}
    rated_visits = _find_oasis3_visits(root, sessions, clinical)
    for subject, history in sessions.items():
        participant, selected = participants.get(subject, {}), {}
        for name, paths in scans[subject].items():
            entries += (candidates := make_session_entries(subject, name, paths))
            selected[name] = entry = candidates[0]
            _add_scan_columns(entry, participant, history)
            if subject in rated_visits:
                _label_oasis3_scan(entry, history[name], rated_visits[subject], clinical, max_gap)
        if subject not in rated_visits:
            _label_scans(selected, participant, history, window)
    has_timepoints = any(entry.timepoint for entry in entries)
    for entry in entries:
        diagnosis_labels.exclude_young_control(entry, min_control_age)
        if has_timepoints and not entry.timepoint:
            entry.exclude("no session folder, while other scans have one")
    session_orders = {
        subject: [name for name in history if name in scans[subject]]
        for subject, history in sessions.items()
        if all(session.is_dated for session in history.values())
    }
    _renumber_visits(entries, session_orders)
    return entries


def _find_scans(root: Path) -> dict[str, dict[str, list[Path]]]:
    """Return the T1 files by subject and session."""
    scans: dict[str, dict[str, list[Path]]] = {}
    for directory in sorted(path for path in root.glob("sub-*") if path.is_dir()):
        sessions = scans.setdefault(directory.name, {})
        for path in walk_files(directory):
            match = ANAT_DIRECTORY.fullmatch(path.parent.relative_to(root).as_posix())
            if match and T1_NAME.fullmatch(path.name):
                sessions.setdefault(match[1] or "", []).append(path)
    if not any(scans.values()):
        raise InputError(f"{root} has no sub-*/[ses-*/]anat/*_T1w.nii[.gz]. Pass a BIDS root.")
    return scans


def _read_sessions(directory: Path, scans: Mapping[str, object]) -> Sessions:
    """Return the sessions that have a scan or a diagnosis."""
    table = read_table(directory / f"{directory.name}_sessions.tsv", "session_id", "ses-")
    columns = {*DIAGNOSIS_COLUMNS, "cdr", "cdr_global"}
    assessed = {name: cells for name, cells in table.items() if cells.keys() & columns}
    return sort_sessions(directory, assessed | {name: table.get(name, {}) for name in scans})


def _add_scan_columns(entry: Entry, participant: Cells, sessions: Sessions) -> None:
    session, first = sessions[entry.timepoint], next(iter(sessions.values()))
    cells = participant | session.cells
    scanner = {name: cell for name, cell in entry.columns.items() if cell}
    entry.columns = {"diagnosis": "", "age": ""} | scanner | cells | {"diagnosis": ""}
    entry.day = session.day if session.is_dated else None
    entry.is_follow_up = (session.month if session.is_dated else session.day) > 0
    # participants.tsv gives the age at the first session.
    entry.columns["age"] = CENSORING_SIGN.sub("", cells.get("age") or cells.get("age_bl", ""))
    age = parse_small_number(entry.columns["age"])
    if age and session.day and "age" not in session.cells:
        if session.is_dated:
            entry.columns["age"] = f"{age + session.day / DAYS_PER_YEAR:.1f}"
        else:
            remark = "the age of the first session, since the sessions are not all dated"
            entry.remarks.append(remark)
    for name, column in CLINICA_COLUMNS.items():
        cell = cells.get(column) or (first.cells.get(column, "") if name == "head_size" else "")
        value = parse_small_number(CENSORING_SIGN.sub("", cell))
        if name not in cells and value is not None and value >= 0:  # ADNI's missing codes are < 0
            is_mm3 = name == "head_size" and value > MAX_HEAD_ML
            entry.columns[name] = f"{value / 1000:.7g}" if is_mm3 else cell


def _get_diagnosis(cells: Cells, columns: tuple[str, ...] = DIAGNOSIS_COLUMNS) -> str:
    return next((cells[column] for column in columns if column in cells), "")


def _label_scans(
    entries: Mapping[str, Entry], participant: Cells, sessions: Sessions, window: float
) -> None:
    diagnoses = {name: _get_diagnosis(session.cells) for name, session in sessions.items()}
    first = next(iter(sessions))
    is_per_subject = bool(_get_diagnosis(participant)) and not any(diagnoses.values())
    if is_per_subject:
        diagnoses = dict.fromkeys(sessions, _get_diagnosis(participant))
    elif not diagnoses[first] and not sessions[first].month:
        diagnoses[first] = _get_diagnosis(participant, BASELINE_DIAGNOSIS_COLUMNS)
    assessments = {
        name: Assessment(session.day, session.month, stage)
        for name, session in sessions.items()
        if (stage := parse_stage(diagnoses[name]))
    }
    unknown = sorted({text for name, text in diagnoses.items() if text and name not in assessments})
    for name, entry in entries.items():
        entry.columns["bids_diagnosis"], current = diagnoses[name], assessments.get(name)
        if (group := normalize_label("diagnosis", diagnoses[name])) in ("sMCI", "pMCI"):
            entry.columns |= {"diagnosis": group, "stage": Stage.MCI.name}
            continue
        if current or (assessments and not diagnoses[name]):
            diagnosis_labels.assign_label(entry, current, list(assessments.values()), window)
        if unknown:  # an unknown diagnosis could be a conversion or a reversion
            withhold_outcome(entry, f"a diagnosis outside the vocabulary: '{unknown[0]}'")
        elif current and current.stage != Stage.DEMENTIA and len(sessions) > 1:
            if is_per_subject:
                withhold_outcome(entry, "one diagnosis in participants.tsv for all sessions")
            elif not sessions[name].is_dated:
                withhold_outcome(entry, "sessions that are not all dated")


def _find_oasis3_visits(
    root: Path, sessions: Mapping[str, Sessions], clinical: Path | None
) -> dict[str, list[oasis3.ClinicalVisit]]:
    """Return the CDR-rated visits of each OASIS-3 subject whose labels come from the CDR."""
    subjects = [subject for subject in sessions if subject.startswith(OASIS3_PREFIX)]
    if clinical:
        if not subjects:
            raise InputError(f"--clinical requires OASIS-3, but {root} has no {OASIS3_PREFIX}*.")
        visits = oasis3.parse_visits(clinical, oasis3.read_clinical_rows(clinical))
        return {subject: visits[subject.removeprefix("sub-")] for subject in subjects}
    rated: dict[str, list[tuple[Session, float]]] = {}
    scores, has_dx1 = defaultdict(set), False
    for subject in subjects:
        if any(_get_diagnosis(session.cells) for session in sessions[subject].values()):
            continue
        rated[subject] = []
        for name, session in sessions[subject].items():
            if (rating := oasis3.parse_rating(session.cells)) is not None:
                rated[subject].append((session, rating))
                scores[name].add(tuple(session.cells.get(column) for column in OASIS3_SCORES))
                has_dx1 |= not is_missing(session.cells.get("dx1", ""))
    if len(rated) > 1 and all(len(variants) == 1 for variants in scores.values()):
        raise InputError(
            f"In {root}, no two OASIS-3 subjects have different scores under one session label. "
            "Clinica 0.10 and 0.11 join the scores by session and not by subject, so the labels "
            "would be wrong. Add --clinical with OASIS-3's original CDR table."
        )
    return {
        subject: [oasis3.ClinicalVisit(s.day, rating, s.cells, has_dx1) for s, rating in ratings]
        for subject, ratings in rated.items()
    }


def _label_oasis3_scan(
    entry: Entry,
    session: Session,
    visits: list[oasis3.ClinicalVisit],
    clinical: Path | None,
    max_gap: float,
) -> None:
    entry.columns["sex"] = oasis3.decode_sex(entry.columns.get("sex", ""))
    if clinical:
        entry.columns = {k: v for k, v in entry.columns.items() if k not in OASIS3_SCORES}
    if not session.is_dated:
        entry.exclude("its session is not named by its days or months since entry")
    elif visit := oasis3.label_scan(entry, visits, max_gap):
        entry.columns |= oasis3.get_visit_columns(visit, {}, session.day)


def _renumber_visits(entries: list[Entry], orders: dict[str, list[str]]) -> None:
    """Rename time points to visit1, visit2, ... unless their names sort as in `orders`.

    The workflow orders time points by name, so misleading names must be replaced.
    """
    timed = [entry for entry in entries if entry.timepoint]
    ambiguous = find_ambiguous_timepoints((entry.subject, entry.timepoint) for entry in timed)
    timepoints = sort_timepoints({entry.timepoint for entry in entries})
    get_rank = {name: index for index, name in enumerate(timepoints)}.__getitem__
    if all(s not in ambiguous and o == sorted(o, key=get_rank) for s, o in orders.items()):
        return
    names = defaultdict(set)
    for entry in entries:
        names[entry.subject].add(entry.timepoint)
    for entry in timed:
        if entry.subject in ambiguous and entry.subject not in orders:
            entry.exclude("its sessions have no acq_time, and their names give no order")
        order = orders.get(entry.subject) or sorted(names[entry.subject], key=get_rank)
        entry.columns["session"] = entry.timepoint
        entry.timepoint = f"visit{order.index(entry.timepoint) + 1}"
