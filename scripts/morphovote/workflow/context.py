"""One run: its cohort, studies and model, and their validation. rules/common.smk reads it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from morphovote.cohort.cohort import Cohort, get_table_files
from morphovote.config import load_config
from morphovote.estimators.registry import SELECTORS, STACK
from morphovote.exceptions import exit_on_input_error, raise_validation_errors
from morphovote.studies.base import Study
from morphovote.studies.isml.study import IsmlStudy
from morphovote.studies.primary.study import PrimaryStudy
from morphovote.studies.registry import STUDY_TYPES
from morphovote.workflow.config_files import find_repeated_keys, find_repeated_options
from morphovote.workflow.input_validation import Plan, find_plan_errors, validate_inputs
from morphovote.workflow.paths import Paths
from morphovote.workflow.prediction_plan import PredictionPlan, apply_model_settings
from morphovote.workflow.target_names import TARGETS


class RunContext:
    def __init__(
        self,
        values: Mapping[str, Any],
        config_files: Sequence[Path],
        log_warning: Callable[[str], object] | None,
    ) -> None:
        """Without `log_warning`, as in a cluster's job, the run counts as validated."""
        with exit_on_input_error():
            for path in config_files:
                raise_validation_errors(path, find_repeated_keys(path))
            self.config, self.model = apply_model_settings(load_config(values), values)
        with exit_on_input_error(self.config.check_overrides):
            columns = self.model.table_columns if self.model else None
            self.cohort = Cohort.from_config(self.config, columns, config_files)
        self.paths = Paths(self.cohort.results)
        self.studies = {name: cls(self.cohort) for name, cls in STUDY_TYPES.items()}
        primary, isml = self.studies[PrimaryStudy.name], self.studies[IsmlStudy.name]
        assert isinstance(primary, PrimaryStudy)
        self._primary = primary
        self.trained_study = primary if self.config.train.method == STACK else isml
        self.prediction = self.model and PredictionPlan(self.cohort, self.model)
        self._log_warning, self._logged, self._validated = log_warning, set[str](), set[str]()

    @property
    def selected_studies(self) -> list[Study]:
        """Those of `studies` for which the cohort's labels allow a task."""
        requested = [study for name, study in self.studies.items() if name in self.config.studies]
        return [study for study in requested if study.tasks] or requested

    @property
    def audited_studies(self) -> list[Study]:
        return [study for study in self.selected_studies if study.is_replication]

    @property
    def user_files(self) -> list[Path]:
        """All but the scans."""
        code = [
            p for source in self._primary.estimator_sources.values() for p in source.local_files
        ]
        return get_table_files([*self.cohort.data_files, *self.cohort.features, *code])

    def get_plans(self, target: str) -> Sequence[Plan]:
        """Return the studies, or the prediction, that a named target runs."""
        if self.prediction and target == "predict":
            return [self.prediction]
        plans = {"report": self.selected_studies, "audit": self.audited_studies}
        plans |= {"train": [self.trained_study]} | {n: [study] for n, study in self.studies.items()}
        return plans.get(target, [])

    def get_notices(self, plans: Iterable[Plan]) -> list[str]:
        return self.cohort.get_notices() + [
            f"{p.title}: {n}" for p in plans for n in p.get_notices()
        ]

    def validate_command(self, argv: Sequence[str]) -> None:
        """Check the inputs before the DAG is built, which would stop at the first missing file."""
        # Snakemake has not parsed its targets yet.
        targets = ["predict"] if self.model else [a for a in argv if a in TARGETS] or ["report"]
        plans = {plan.title: plan for target in targets for plan in self.get_plans(target)}
        with exit_on_input_error(self.config.check_overrides):
            raise_validation_errors("The command", find_repeated_options(argv))
            validate_inputs(self.cohort, list(plans.values()), self.user_files)

    def validate_target(self, target: str) -> None:
        config, errors = self.config, []
        if target == "audit" and not self.audited_studies:
            errors.append("the audit is of `isml` and `reduction`. Add one to `studies`.")
        if target == "preprocess" and not self.cohort.has_images:
            errors.append("`input: table` has no scans to preprocess. Use a study as the target.")
        if target == "predict" and not self.model:
            errors.append("`predict` needs `model`: a directory that `train` wrote.")
        if target == "train" and self.model:
            errors.append(
                f"`model` is for `predict`; `train` writes {config.results}/model. Remove it."
            )
        if target == "train" and config.train.method not in (STACK, *SELECTORS):
            errors.append(f"`train.method` must be one of {', '.join([STACK, *SELECTORS])}.")
        for name in config.studies if target in ("report", "audit") else ():
            if (study := self.studies[name]) not in self.selected_studies:
                self._log_warning_once(
                    f"{study.title} has no task that it can run, and is left out."
                )
        if self._log_warning:
            plans = [plan for plan in self.get_plans(target) if plan.title not in self._validated]
            with exit_on_input_error(config.check_overrides):
                issues = [*errors, *find_plan_errors(self.cohort, plans)]
                raise_validation_errors(self.cohort.source, issues)
            self._validated.update(plan.title for plan in plans)
            for notice in self.get_notices(plans) if plans or target == "preprocess" else ():
                self._log_warning_once(notice)

    def _log_warning_once(self, notice: str) -> None:
        if self._log_warning and notice not in self._logged:
            self._logged.add(notice)
            self._log_warning(notice)
