"""Every setting's type, default, range and description. config/generate.py exports them."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictFloat,
    StrictInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from morphovote.exceptions import raise_validation_errors
from morphovote.io.number_parsing import parse_small_number

# The defaults without `samples`, with which the simulated cohort runs in minutes.
SIMULATION_DEFAULTS, SIMULATED_ATLAS_COUNT = {"input": "brain", "voxel_mm": 3.0}, 3


def _parse_number(value: Any) -> Any:
    """Convert text, which is all that `--config` delivers. 1,500 is ambiguous, and stays text."""
    if isinstance(value, str | float) and not re.search(r",\d{3}$", str(value)):
        number = parse_small_number(str(value).strip())
        return value if number is None else int(number) if number.is_integer() else number
    return value


def _wrap_scalar(value: Any) -> Any:
    return value if value is None or isinstance(value, list | tuple) else [value]


def _require_unique[T](values: list[T]) -> list[T]:
    if repeated := [value for index, value in enumerate(values) if value in values[:index]]:
        raise ValueError(f"{repeated[0]!r} is listed twice")
    return values


def _match_case(value: Any, choices: Iterable[str]) -> Any:
    return next((name for name in choices if name == str(value).strip().casefold()), value)


Integer = Annotated[int, Field(strict=True), BeforeValidator(_parse_number)]
Number = Annotated[float, Field(strict=True), BeforeValidator(_parse_number)]
Count = Annotated[Integer, Field(ge=1)]
FoldCount = Annotated[Integer, Field(ge=2, le=100)]
RepeatCount = Annotated[Integer, Field(ge=1, le=100)]
VoxelSize = Annotated[Number, Field(ge=1, le=6)]
Fwhm = Annotated[Number, Field(ge=0, le=30)]
FilePath = Annotated[str, Field(min_length=1)]
# Snakemake would read a brace as a wildcard.
RulePath = Annotated[str, Field(pattern="^[^{}<]+$")]
Names = Annotated[list[str], AfterValidator(_require_unique)]
Scalar = StrictInt | StrictFloat | str
Values = Annotated[list[Scalar], Field(min_length=1), BeforeValidator(_wrap_scalar)]


class Section(BaseModel):
    """A mapping of settings, whose keys and choices may be in any letter case."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        data = {_match_case(key, cls.model_fields): value for key, value in data.items()}
        # A key whose entries are all commented out has the value None.
        containers = (list, dict, Section)
        for name, field in cls.model_fields.items():
            if isinstance(field.default, containers) and data.get(name, ()) is None:
                del data[name]
        return cls._apply_defaults(data)

    @classmethod
    def _apply_defaults(cls, data: dict[str, Any]) -> dict[str, Any]:
        return data

    @field_validator("*", mode="before")
    @classmethod
    def _normalize_value(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        if get_origin(annotation) is Literal:
            return _match_case(value, get_args(annotation))
        if value == "null" and cls.model_fields[str(info.field_name)].default is None:
            return None  # `--config` delivers it as text
        return _wrap_scalar(value) if get_origin(annotation) is list else value

    @classmethod
    def from_sections(cls, *sections: Section) -> Self:
        """Take each field from the last section that has it, so a job depends on no other."""
        values = {name: value for section in sections for name, value in section}
        return cls(**{name: values[name] for name in cls.model_fields})


class TaskConfig(Section):
    column: str = "diagnosis"
    positive: Values | None = None
    negative: Values | None = None
    classes: Annotated[dict[str, Values], Field(min_length=2, max_length=10)] | None = None
    kind: Annotated[Literal["number"], BeforeValidator(lambda v: str(v).casefold())] | None = None

    @field_validator("classes", mode="before")
    @classmethod
    def _stringify_names(cls, value: Any) -> Any:
        return {str(k): v for k, v in value.items()} if isinstance(value, Mapping) else value

    @model_validator(mode="after")
    def _require_one_definition(self) -> Self:
        keys = [key for key in ("positive", "negative", "classes", "kind") if getattr(self, key)]
        if keys not in (["positive", "negative"], ["classes"], ["kind"]):
            raise ValueError(
                f"set both `positive` and `negative`, or `classes`, or `kind`; got {keys}"
            )
        return self


class SplitsConfig(Section):
    group: str | None = None
    leave_out: str | None = None
    test: str | None = None

    @model_validator(mode="after")
    def _require_one_strategy(self) -> Self:
        if sum(column is not None for _, column in self) > 1:
            raise ValueError("set only one of `group`, `leave_out` and `test`")
        return self


class ParcellationConfig(Section):
    image: RulePath
    names: RulePath


class EstimatorConfig(Section):
    estimator: Annotated[str, Field(pattern=r"^\w+(\.\w+)+$")]
    params: dict[str, Any] = {}
    grid: dict[str, Annotated[list[Any], Field(min_length=1), BeforeValidator(_wrap_scalar)]] = {}
    views: Names = []


class StudyConfig(Section):
    repeats: RepeatCount = 1
    """repeats of the outer split"""
    inner_folds: FoldCount = 5


class KFoldStudyConfig(StudyConfig):
    folds: FoldCount = 10
    """of the outer split; the primary study uses no more than its smallest class has subjects"""


class PrimaryConfig(KFoldStudyConfig):
    lead: str = "Stack"
    """the method that the report's summary is about"""
    methods: Annotated[dict[str, EstimatorConfig], Field(max_length=50)] = {}
    """your estimators: {NAME: {estimator: module.Class, params: {}, grid: {}, views: []}}"""


class SelectorGridConfig(Section):
    feature_counts: Annotated[list[Count], Field(min_length=1)] = [5 * 2**n for n in range(8)]
    """PC's and COMPARE's grid"""
    compare_prefilter: Count = 640
    """features that COMPARE passes to SVM-RFE"""
    penalty_exponents: list[Annotated[Number, Field(ge=-14, le=0)]] = list(range(0, -11, -1))
    """lambda / lambda_max, as 2^x"""
    max_subclasses: Annotated[Count, Field(le=10)] = 4
    """in each class"""

    @field_validator("penalty_exponents")
    @classmethod
    def _require_negative(cls, exponents: list[float]) -> list[float]:
        if min(exponents, default=0) == 0:
            raise ValueError("list an exponent below 0, since lambda_max selects no feature")
        return exponents


class IsmlConfig(SelectorGridConfig, KFoldStudyConfig):
    atlases: Annotated[Count, Field(le=99)] = 10
    atlas_scans: Names = []
    """scan names or T1 files to use as the atlases, in place of selecting them"""
    registration: Literal["composed", "direct"] = "composed"
    """composed: through MNI, then refined on the pair. direct: from scratch"""
    smoothing_fwhm_mm: Fwhm = 6.0
    """of the density maps"""
    features: Count = 1500
    """regions kept in each atlas"""
    region_fwhm_mm: Fwhm = 6.0
    """smoothing before the watershed; more gives fewer, larger regions"""


class ReducerGridConfig(Section):
    degrees: Annotated[list[Annotated[Count, Field(le=20)]], Field(min_length=1)] = [*range(1, 11)]
    """PKPCA's grid"""
    neighbours: Annotated[list[Count], Field(min_length=1)] = [*range(6, 31)]
    """Isomap's and LLE's grid"""


class ReductionConfig(ReducerGridConfig, StudyConfig):
    inner_folds: FoldCount = 10
    timepoints: Names = []
    """those to study; empty: all"""
    methods: Names = []
    """those to run; empty: all"""
    smoothing_fwhm_mm: Fwhm = 0.0
    """of the maps"""
    autoencoder_dimensions: Literal["sampled", "all"] = "sampled"
    """sampled: the estimated ones and about 12 more. all: every one"""


class SelectorSettings(SelectorGridConfig):
    class_weights: bool
    inner_folds: int


class ReducerSettings(ReducerGridConfig):
    class_weights: bool
    inner_folds: int


class AuditConfig(Section):
    shuffles: RepeatCount = 3


class TrainConfig(Section):
    method: str = "ISML"
    """or Stack, PC, COMPARE or LASSO"""


class SimulationConfig(Section):
    subjects_per_group: Annotated[Count, Field(le=5000)] = 12
    months: Annotated[
        list[Annotated[Integer, Field(ge=0, le=120)]],
        Field(min_length=1),
        AfterValidator(_require_unique),
    ] = [0, 24]
    """the time points"""
    scan_voxel_mm: VoxelSize = 2.0


class Config(Section):
    samples: FilePath | None = None
    """the sample sheet; null runs the simulated cohort"""
    input: Literal["head", "brain", "gm", "table"] = "head"
    """head: raw T1. brain: stripped T1. gm: grey-matter maps in MNI space. table: `features`"""
    features: Annotated[list[RulePath], Field(max_length=99), AfterValidator(_require_unique)] = []
    """feature tables, each one view; beside images, for the primary study"""
    results: RulePath = "results"
    studies: Annotated[Names, Field(min_length=1)] = ["primary", "isml", "reduction"]
    """those that `all`, `report` and `audit` cover"""
    tasks: Annotated[dict[str, TaskConfig], Field(min_length=1)] | None = None
    """{name: {column: diagnosis, positive: [AD], negative: [CN]}}; null: the papers' tasks"""
    splits: SplitsConfig | None = None
    """{group: COLUMN} keeps its members together. Or {leave_out: COLUMN}, or {test: COLUMN}"""
    exclude: list[str | dict[str, Annotated[str, Field(max_length=200)] | None]] = []
    """scans or subjects to leave out, each alone or with a reason: [s01, s02: motion]"""
    ignore: Names = []
    """columns of the feature tables to leave out"""
    accept: Names = []
    """scans, subjects or columns that a check stopped on, which you have inspected and keep"""
    missing_values: dict[str, Values] = {}
    """codes of the sheet and the feature tables: {COLUMN: [-4, 999, refused]}"""
    timepoints: Names = []
    """their order, where their names do not determine it"""
    seed: Annotated[Integer, Field(ge=0)] = 0
    voxel_mm: VoxelSize = 1.5
    """of the maps"""
    class_weights: bool = True
    """weight the SVM's classes by their inverse size"""
    cerebellum_mask: FilePath | None = None
    """a mask in MNI space; null computes one from the template"""
    parcellation: ParcellationConfig | None = None
    """{image: FILE, names: FILE} in MNI space; null: FreeSurfer's Desikan-Killiany"""
    confounds: Names = []
    """columns that are regressed out in each training set: [age, sex, head_size, vendor]"""
    permutations: Annotated[Integer, Field(ge=0, le=10_000)] = 0
    """label permutations for a permutation test; each costs one repeat of a study"""
    model: FilePath | None = None
    """for the target `predict`: a directory that `train` wrote"""
    primary: PrimaryConfig = PrimaryConfig()
    isml: IsmlConfig = IsmlConfig()
    reduction: ReductionConfig = ReductionConfig()
    audit: AuditConfig = AuditConfig()
    train: TrainConfig = TrainConfig()
    simulation: SimulationConfig = SimulationConfig()
    """used only without `samples`"""

    @classmethod
    def _apply_defaults(cls, data: dict[str, Any]) -> dict[str, Any]:
        if data.get("samples") is not None:
            return data
        if isinstance(isml := data.get("isml", {}), Mapping):
            data["isml"] = {"atlases": SIMULATED_ATLAS_COUNT, **isml}
        return SIMULATION_DEFAULTS | data

    @field_validator("studies")
    @classmethod
    def _match_studies(cls, names: list[str]) -> list[str]:
        choices = [k for k, f in cls.model_fields.items() if isinstance(f.default, StudyConfig)]
        if unknown := [name for name in names if name.casefold() not in choices]:
            raise ValueError(f"'{unknown[0]}' is not one of {', '.join(choices)}")
        return [name.casefold() for name in names]

    @field_validator("confounds")
    @classmethod
    def _normalize_confounds(cls, names: list[str]) -> list[str]:
        pattern = r"^(head|field).?(size|strength)$"
        return list(dict.fromkeys(re.sub(pattern, r"\1_\2", name.casefold()) for name in names))

    @field_validator("missing_values", mode="before")
    @classmethod
    def _normalize_columns(cls, value: Any) -> Any:
        is_mapping = isinstance(value, Mapping)
        return (
            {str(name).casefold(): codes for name, codes in value.items()} if is_mapping else value
        )

    @property
    def exclusion_reasons(self) -> dict[str, str]:
        entries = ({entry: ""} if isinstance(entry, str) else entry for entry in self.exclude)
        return {name: reason or "" for entry in entries for name, reason in entry.items()}

    @property
    def check_overrides(self) -> dict[str, Any]:
        """The current value of each key that an error can suggest."""
        return dict(self) | {"exclude": self.exclusion_reasons}

    def dump_anonymous(self) -> dict[str, Any]:
        """Return all settings, with a count in place of each list that can name a person."""
        values = self.model_dump() | self.model_dump(include={"tasks", "splits"}, exclude_none=True)
        for section, key in [
            (values, "exclude"),
            (values, "accept"),
            (values["isml"], "atlas_scans"),
        ]:
            section[key] = f"{len(section[key])} listed" if section[key] else []
        return values


def load_config(values: Mapping[str, Any]) -> Config:
    """Validate the user's settings, or raise one error that lists every invalid key."""
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        # A union reports once for each of its types. The last is the most specific.
        messages = dict(map(_describe_error, error.errors()))
    raise_validation_errors("The config", sorted(f"`{k}`{text}" for k, text in messages.items()))
    raise AssertionError


def _describe_error(error: Any) -> tuple[str, str]:
    """Return the dotted key of a pydantic error, and the rest of its message."""
    union_tag = re.compile(r"str|int|float|\[key\]|.*\[.*\]|constrained-\w+")
    path = [str(part) for part in error["loc"] if not union_tag.fullmatch(str(part))]
    key, value = ".".join(path), error["input"]
    if error["type"] == "extra_forbidden":
        names = _list_keys(path[:-1])
        if matches := difflib.get_close_matches(path[-1].lower(), names, n=1):
            return key, f" is not a setting. Did you mean `{matches[0]}`?"
        return key, f" is not a setting. The settings are {', '.join(names)}."
    if error["type"] == "model_type":
        keys = ", ".join(_list_keys(path))
        return (
            key,
            f": expected a mapping such as {{KEY: VALUE}}, with keys among {keys}; got {value!r}.",
        )
    if error["type"] == "missing":
        return key, " is required. Add it."
    if error["type"] == "value_error":
        return key, f": {error['ctx']['error']}."
    if error["type"] in ("string_type", "dict_type") and isinstance(value, int | float):
        return key, f": expected text; got {value!r}. Put it in quotes."  # YAML reads 007 as 7
    return key, f": {error['msg'].replace('Input should be', 'expected')}; got {value!r:.80}."


def _list_keys(path: list[str]) -> list[str]:
    schema = node = Config.model_json_schema()
    for part in [*path, None]:
        node = node.get("anyOf", [node])[0]
        node = schema["$defs"].get(node.get("$ref", "").rpartition("/")[2], node)
        if part:
            node = node.get("properties", {}).get(part) or node["additionalProperties"]
    return list(node["properties"])
