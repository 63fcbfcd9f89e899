"""Sample sheets, feature tables, tasks and the simulated cohort."""
