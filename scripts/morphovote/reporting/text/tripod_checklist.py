"""Which items of TRIPOD+AI a run supplies, and which only the author can."""

from collections.abc import Collection

from morphovote.reporting.tables.rendering import Table, make_columns

# The items, their topic, and the section of the report that holds them.
REPORTED_ITEMS = [
    ("7, 9a, 12b", "Preparing and checking the data; the predictors", "Methods"),
    ("11", "Missing data, and exclusions", "Participants; Methods"),
    ("12a, 12c", "Splits, models and tuning", "Methods"),
    ("12e, 13", "Measures of performance; class imbalance", "Methods"),
    ("18f", "The code, by its version and settings", "Provenance"),
    ("20a, 21", "The flow of participants; the size of each analysis", "Participants"),
    ("20b", "Characteristics, as far as the sample sheet has them", "Participants"),
    ("23a", "Performance with intervals, also in subgroups", "Each study"),
]
SITE_ITEM = ("12d, 23b", "Differences between sites")
OTHER_TARGET_ITEMS = [
    ("12g, 15, 22", "The full model and its output", "The target train"),
    ("16, 20c", "A new cohort against the training one", "The target predict"),
]
AUTHOR_ITEMS = [
    ("1 to 4", "Title, abstract, background and objectives"),
    ("5, 6", "Sources, dates, setting, eligibility and treatments"),
    ("8, 9b, 9c", "How, when and by whom outcome and predictors were assessed"),
    ("10", "Why the sample is large enough"),
    ("12f, 24", "Any updating of the model"),
    ("14", "Fairness"),
    ("17, 18a to 18e, 19", "Ethics, funding, protocol, data sharing, patients' involvement"),
    ("25 to 27", "Interpretation, limitations and use in care"),
]


def make_checklist_table(measures: Collection[str]) -> Table:
    """Return the checklist. `measures` are the row names of the demographics table."""
    site_items = [(*SITE_ITEM, "Each study's subgroups")] if "site" in measures else []
    author_items = AUTHOR_ITEMS if site_items else [*AUTHOR_ITEMS, SITE_ITEM]
    author_rows = [(*item, "Only the author") for item in author_items]
    groups = [REPORTED_ITEMS + site_items, OTHER_TARGET_ITEMS, author_rows]
    sections = [list(map(list, rows)) for rows in groups]
    caption = "The source of each item of TRIPOD+AI (Collins et al. 2024)."
    return Table(caption, make_columns("Items", "Topic", "Source"), sections, text_column_count=3)
