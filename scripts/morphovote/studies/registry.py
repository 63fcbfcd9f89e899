"""The studies, in the order in which a report shows them."""

from morphovote.studies.base import Study
from morphovote.studies.isml.study import IsmlStudy
from morphovote.studies.primary.study import PrimaryStudy
from morphovote.studies.reduction.study import ReductionStudy

STUDY_TYPES: dict[str, type[Study]] = {
    cls.name: cls for cls in (PrimaryStudy, IsmlStudy, ReductionStudy)
}
