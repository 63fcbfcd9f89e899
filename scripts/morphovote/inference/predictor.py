"""A trained model's scores for new subjects, with checks that they resemble its training data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from morphovote.cohort.column_names import get_standard_name
from morphovote.cohort.covariate_frames import encode_covariates
from morphovote.cohort.covariates import parse_category
from morphovote.cohort.feature_tables import get_source_column
from morphovote.cohort.tasks import Task
from morphovote.estimators.majority_vote import combine_votes
from morphovote.exceptions import InputError, raise_validation_errors
from morphovote.imaging.io import read_volume
from morphovote.imaging.mni_maps import downsample_map, read_map
from morphovote.inference.manifest import LinearModel, SavedTask, Weight
from morphovote.inference.model_directory import ModelDirectory
from morphovote.inference.range_checks import REMEDY, RangeCheck, raise_range_errors

# A model's constant offsets its measures' usual sum, so a far smaller sum is in other units.
MIN_FRACTION_OF_CONSTANT = 0.02


def load_model(path: Path | str) -> Model:
    """Open a saved model of any released format.

    Parameters
    ----------
    path : path-like
        A directory that the target `train` wrote.

    Raises
    ------
    ValueError
        If the directory is incomplete, damaged or of a later format.
    """
    return Model(ModelDirectory.read(Path(path)))


@dataclass(frozen=True)
class Model:
    directory: ModelDirectory

    def predict(
        self,
        views: Sequence[Any],
        confounds: pd.DataFrame | None = None,
        accept: Collection[str] = (),
        sources: Sequence[str] = (),
    ) -> pd.DataFrame:
        """Score new subjects in every task.

        Parameters
        ----------
        views : sequence
            Lists of paths to the subjects' maps, then a DataFrame for each table, in training
            order. The maps are those in each atlas or, for Stack, one list in MNI space.
        confounds : DataFrame, optional
            A column for each of the model's confounds, with the tables' index.
        accept : collection of str
            Columns or views whose values may lie outside the training range.
        sources : sequence of str
            The tables' names in error messages.

        Returns
        -------
        DataFrame
            A row for each task and subject, with the columns of predict/predictions.tsv.
        """
        directory = self.directory
        reuses_maps = directory.is_stack and bool(directory.image_views)
        if len(views) != (count := len(directory.views) - reuses_maps):
            raise InputError(f"The model needs {count} views in training order; got {len(views)}.")
        inputs = dict(zip(directory.views, [*views[:reuses_maps], *views], strict=True))
        frames = [frame for frame in [*views, confounds] if isinstance(frame, pd.DataFrame)]
        index = frames[0].index if frames else pd.RangeIndex(len(views[0]))
        if any(not f.index.equals(index) for f in frames) or {*map(len, views)} != {len(index)}:
            raise InputError("The tables' rows differ. Give all of them one index, in one order.")
        confounds = pd.DataFrame(confounds, index)
        covariates, is_new_site = self._encode_confounds(confounds)
        flags = pd.DataFrame({"out_of_range": False, "new_site": is_new_site, "filled_in": False})
        scores: dict[str, list[np.ndarray]] = {view: [] for view in inputs}  # of each task
        checks, source_by_view = [], dict(zip(directory.table_views, sources, strict=False))
        for view, data in inputs.items():
            source, models = source_by_view.get(view, view), directory.get_linear_models(view)
            if view in directory.image_views:
                sums = self._sum_voxels(view, data, confounds)
            else:
                data = self._parse_table(view, data, source)
                flags["filled_in"] |= data.isna().any(axis=1).to_numpy()
                sums = [_sum_columns(data.fillna(m.fill), m.weights, m) for m in models]
            for total, model in zip(sums, models, strict=True):
                # An unseen site gets the mean effect of the training sites.
                values = covariates.reindex(columns=list(model.confounds), fill_value=0)
                constant = _sum_columns(values, model.confounds, model) + model.intercept
                scores[view].append(score := total + constant)
                min_total = MIN_FRACTION_OF_CONSTANT * (np.abs(constant).min() - 1)
                is_tiny = np.abs(total).max() < min_total
                if is_tiny and model.weights and not model.fill and view not in accept:  # format 1
                    cause = "its measures are too small to move the score, so all get one class."
                    raise InputError(f"{source}: {cause} {REMEDY}", accept=[view])
                checks += [RangeCheck(source, n, data[n], r) for n, r in model.ranges.items()]
                for name, limits in model.confound_ranges.items():
                    checks.append(RangeCheck("the sheet", name, values[name], limits))
                checks.append(RangeCheck(source, view, _get_last_output(score), model.score_range))
        raise_range_errors([check for check in checks if check.name not in accept], directory.views)
        flags["out_of_range"] = np.any([check.find_outliers() for check in checks], axis=0)
        names, tables = [",".join(flags.columns[row]) for row in flags.to_numpy()], []
        for task_index, (name, task) in enumerate(directory.manifest.tasks.items()):
            view_scores = np.array([by_task[task_index] for by_task in scores.values()])
            columns = {"task": name} | self._combine_views(task, view_scores)
            columns |= zip(scores, map(_get_last_output, view_scores), strict=True)
            tables.append(pd.DataFrame(columns | {"flags": names}, index))
        return pd.concat(tables)

    def _combine_views(self, saved: SavedTask, scores: np.ndarray) -> dict[str, Any]:
        """Sum the views' scores for Stack, or else take their majority vote."""
        names = np.array(list((task := Task.from_config(saved)).classes))
        if not self.directory.is_stack:
            score, labels = combine_votes(scores)
            columns = {"score": score, "predicted": labels, "predicted_class": names[labels]}
            return columns | {"votes": (scores > 0).sum(axis=0)}
        columns = task.target.make_columns(scores.sum(axis=0) + saved.offset, saved.calibration)
        return columns | ({"predicted_class": names[columns["predicted"]]} if len(names) else {})

    def _encode_confounds(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the confounds as numbers, and a mask of the subjects from unseen sites."""
        frame, directory = frame.rename(columns=lambda name: str(name).casefold()), self.directory
        columns, is_new_site = directory.settings.confounds, np.zeros(len(frame), bool)
        numeric = [column for column in columns if not directory.get_levels(column)]
        parsed = _parse_columns(frame, numeric, "the confounds")
        for column in filter(directory.get_levels, columns):
            if column not in frame or frame[column].isna().any():
                raise InputError(f"The confound '{column}' needs a value in every row. Fill it in.")
            parsed[column] = [directory.match_level(column, str(cell)) for cell in frame[column]]
            is_unseen = ~parsed[column].isin(directory.get_levels(column))
            if is_unseen.any() and get_standard_name(column) != "site":
                value = frame[column][is_unseen].iloc[0]
                raise InputError(directory.format_unknown_category_error(column, value))
            is_new_site |= is_unseen.to_numpy()
        return encode_covariates(parsed), is_new_site

    def _parse_table(self, view: str, table: pd.DataFrame, source: str) -> pd.DataFrame:
        directory = self.directory
        imputable = {name for model in directory.get_linear_models(view) for name in model.fill}
        columns = directory.table_columns[directory.table_views.index(view)]
        table = _parse_columns(table, columns, source, imputable)
        # Stack weights every training category, so an all-zero row has an unseen one.
        sources = pd.Series([name.partition("=")[0] for name in table], table.columns)
        for _, levels in sources.groupby(sources) if directory.is_stack else ():
            if len(levels) > 1:
                table.loc[(table[levels.index] == 0).all(axis=1), levels.index] = np.nan
        return table

    def _sum_voxels(
        self, view: str, paths: Sequence[str], confounds: pd.DataFrame
    ) -> list[np.ndarray]:
        """Return the maps' weighted sums, for each task."""
        directory, settings = self.directory, self.directory.settings
        indices = range(len(directory.manifest.tasks))
        maps = [read_volume(directory.get_weight_path(index, view)).data for index in indices]
        mask = np.any([w.reshape(-1, *w.shape[-3:]).any(axis=0) for w in maps], axis=0)
        weights, sizes, sums = [w[..., mask].astype(float) for w in maps], np.ones(len(paths)), []
        if view == "maps" and settings.input != "gm":
            sizes = _parse_columns(confounds, ["brain_ml"], "the confounds")["brain_ml"].to_numpy()
        for path, size in zip(paths, sizes, strict=True):
            gm = read_map(path, settings.voxel_mm) if directory.is_stack else read_volume(path)
            values = (downsample_map(gm) if view == "maps" else gm).data[mask] / size
            sums.append([w @ values for w in weights])
        return list(map(np.array, zip(*sums, strict=True)))


def _sum_columns(
    table: pd.DataFrame, weights: Mapping[str, Weight], model: LinearModel
) -> np.ndarray:
    matrix = np.array([*weights.values()]).reshape(len(weights), *np.shape(model.intercept))
    return table[list(weights)].to_numpy(float) @ matrix


def _get_last_output(scores: np.ndarray) -> np.ndarray:
    return scores.reshape(len(scores), -1)[:, -1]


def _parse_columns(
    table: pd.DataFrame, columns: list[str], source: str, imputable: Collection[str] = ()
) -> pd.DataFrame:
    """Return `columns` as numbers. A column such as sex=F may come from one of text."""
    table, parsed, invalid = table.rename(columns=lambda name: str(name).casefold()), {}, []
    for name in columns:
        if (heading := get_source_column(name.casefold(), table.columns)) not in table:
            invalid.append(name)
            continue
        cells, prefix = table[heading], f"{heading}="
        if heading != name.casefold():
            saved = [n.removeprefix(prefix) for n in columns if n.startswith(prefix)]
            levels = cells.map(lambda c, h=heading, s=saved: parse_category(h, str(c), s), "ignore")
            level = parse_category(heading, name.removeprefix(prefix), saved)
            cells = (levels == level).astype(float).where(levels.notna())
        parsed[name] = pd.to_numeric(cells, errors="coerce").astype(float)
        if not (np.isfinite(parsed[name]) | (cells.isna() & (name in imputable))).all():
            invalid.append(name)
    message = "the column '{}' is absent, or not numeric in every row. Add or correct it."
    raise_validation_errors(source, list(map(message.format, invalid)))
    return pd.DataFrame(parsed, table.index)
