"""The layout of a trained model's directory."""

import json
from dataclasses import dataclass
from pathlib import Path

from morphovote.cohort.covariates import parse_category
from morphovote.estimators.registry import IMAGE_VIEWS, STACK, make_view_names
from morphovote.exceptions import InputError
from morphovote.inference.manifest import (
    RELEASED_FORMATS,
    LinearModel,
    Manifest,
    ModelSettings,
    migrate_manifest,
)

MANIFEST_FILE, README_FILE, CEREBELLUM_FILE = "model.json", "README.txt", "cerebellum.nii.gz"
ATLAS_PARTS = ("t1", "gm", "warp")


@dataclass(frozen=True)
class ModelDirectory:
    """File names derive from indices only, so no manifest can point outside its directory."""

    path: Path
    manifest: Manifest

    @classmethod
    def read(cls, path: Path) -> ModelDirectory:
        try:
            content = json.loads((path / MANIFEST_FILE).read_text(encoding="utf-8"))
            version = content["format"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            remedy = "Set `model` to a directory that `train` wrote."
            raise InputError(f"{path} holds no readable {MANIFEST_FILE}. {remedy}") from error
        if version not in RELEASED_FORMATS:
            raise InputError(
                f"{path} has the model format {version}. Update morphovote to read it."
            )
        try:
            model = cls(path, Manifest.model_validate(migrate_manifest(content)))
            if {len(task.members) for task in model.manifest.tasks.values()} != {len(model.views)}:
                raise ValueError("Each task needs one member for each view.")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = "is damaged or was edited. Copy it again."
            raise InputError(f"{path / MANIFEST_FILE} {cause}") from error
        if missing := [file.name for file in model.required_paths if not file.is_file()]:
            raise InputError(f"{path} lacks {', '.join(missing)}. Copy the whole directory again.")
        return model

    @property
    def settings(self) -> ModelSettings:
        return self.manifest.settings

    @property
    def is_stack(self) -> bool:
        return self.manifest.method == STACK

    @property
    def image_views(self) -> list[str]:
        if self.settings.input == "table":
            return []
        return IMAGE_VIEWS if self.is_stack else make_view_names("atlas", self.manifest.views)

    @property
    def table_views(self) -> list[str]:
        return make_view_names("table", self.manifest.views - len(self.image_views))

    @property
    def views(self) -> list[str]:
        return self.image_views + self.table_views

    @property
    def atlas_views(self) -> list[str]:
        return [] if self.is_stack else self.image_views

    @property
    def table_columns(self) -> list[list[str]]:
        """For each table, the measures that any task uses."""
        views = map(self.get_linear_models, self.table_views)
        return [list(dict.fromkeys(n for m in models for n in m.weights)) for models in views]

    def get_linear_models(self, view: str) -> list[LinearModel]:
        """Return that view's model of each task."""
        return [task.members[self.views.index(view)] for task in self.manifest.tasks.values()]

    def get_levels(self, confound: str) -> list[str]:
        """Return the confound's categories; none if it is numeric."""
        names = {n for model in self.get_linear_models(self.views[0]) for n in model.confounds}
        return sorted(n.removeprefix(f"{confound}=") for n in names if n.startswith(f"{confound}="))

    def match_level(self, confound: str, cell: str) -> str | None:
        """Return a category as the model spells it. Format 1 may hold both 1 and 1.0."""
        key = parse_category(confound, cell, levels := self.get_levels(confound))
        matches = (level for level in levels if parse_category(confound, level, levels) == key)
        return cell.casefold() if cell.casefold() in levels else key and next(matches, key)

    def format_unknown_category_error(self, confound: str, value: object) -> str:
        remedy = "Code it as the training sheet did."
        return f"the model never saw a {confound} like '{value}'. {remedy}"

    @property
    def atlas_paths(self) -> list[Path]:
        stems = [f"{view}_{part}" for view in self.atlas_views for part in ATLAS_PARTS]
        return [self.path / f"atlases/{stem}.nii.gz" for stem in stems]

    def get_weight_path(self, task_index: int, view: str) -> Path:
        return self.path / f"weights/task{task_index + 1:02d}_{view}.nii.gz"

    @property
    def required_paths(self) -> list[Path]:
        indices = range(len(self.manifest.tasks))
        weights = [self.get_weight_path(index, v) for index in indices for v in self.image_views]
        mask = [self.path / CEREBELLUM_FILE] if self.settings.own_cerebellum else []
        return [self.path / MANIFEST_FILE, *self.atlas_paths, *weights, *mask]

    @property
    def output_paths(self) -> list[Path]:
        return [*self.required_paths, self.path / README_FILE]
