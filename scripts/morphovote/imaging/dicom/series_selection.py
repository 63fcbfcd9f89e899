"""Selection of a session's T1 scan, shared by the DICOM and BIDS readers."""

import re
from dataclasses import dataclass

COMPLEX_PARTS = {"P", "PHASE", "R", "REAL", "I", "IMAG", "IMAGINARY"}
NO_AGENT = re.compile(
    r"|none|no|n/?a|0+(\.0*)?( ?ml)?|(no|non|pre|without|w/o)[ _-]?(contrast|gad\w*)?"
)
WITH_CONTRAST = "was taken with a contrast agent"
SINGLE_INVERSION = "is one inversion of an MP2RAGE, not its uniform (UNI) image"


@dataclass(frozen=True)
class SeriesTraits:
    description: str  # the series description; for BIDS, with the file's entities
    image_type: frozenset[str]
    contrast_agent: str = ""
    echo_number: int = 0  # 0 unless it is one of several echoes

    @property
    def exclusion(self) -> str:
        """The reason that the series is unusable, or an empty string."""
        if self.image_type & COMPLEX_PARTS:
            return "is not a magnitude image"
        if "T1 MAP" in self.image_type or self._has_word(r"t1[_ -]?(map|images)"):
            return "is a quantitative T1 map, not a T1-weighted image"
        has_contrast = self._has_word(r"(acq-|post[_ -]?)(gad\w*|gd)|post[_ -]?contrast")
        if has_contrast or not NO_AGENT.fullmatch(self.contrast_agent.strip().casefold()):
            return WITH_CONTRAST
        is_inversion = self._has_word(r"inv[_ -]?[12]") and not self._is_uniform
        return SINGLE_INVERSION if is_inversion else ""

    @property
    def rank(self) -> tuple[bool, bool, bool, int]:
        """Sort key, best first: no reformat; T1w, then denoised MP2RAGE; combined echoes."""
        # Scanners mark the uniform image and combined echoes as derived, like reformats.
        is_combined = self._has_word("rms") or "MEAN" in self.image_type
        is_reformat = "DERIVED" in self.image_type and (
            "MPR" in self.image_type or not (self._is_uniform or is_combined)
        )
        is_mp2rage = self._is_uniform or self._has_word("mp2rage")
        is_noisy = is_mp2rage and not self._has_word(r"(uni)?den(oised)?|t1w")
        return is_reformat, is_mp2rage, is_noisy, 0 if is_combined else self.echo_number

    @property
    def _is_uniform(self) -> bool:
        return "UNI" in self.image_type or self._has_word(r"uni(t1|den)?")

    def _has_word(self, word: str) -> bool:
        pattern = rf"(?<![a-z])(?:{word})(?![a-z0-9])"
        return bool(re.search(pattern, self.description, re.IGNORECASE))
