"""Date parsing in the formats that are common in spreadsheets."""

import contextlib
import re
from datetime import date, datetime

STRPTIME_FORMATS = [
    "%Y %m %d", "%Y%m%d", "%m %d %Y", "%d %m %Y", "%m %d %y", "%d %m %y",
    "%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y",
]  # fmt: skip
TIME_OF_DAY = re.compile(r"[ T]\d{1,2}:\d\d.*")


def parse_date_as(cell: str, date_format: str) -> date | None:
    with contextlib.suppress(ValueError):
        return datetime.strptime(
            re.sub(r"[-/., ]+", " ", TIME_OF_DAY.sub("", cell)), date_format
        ).date()
    return None
