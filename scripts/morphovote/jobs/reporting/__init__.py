"""Jobs that write tables, figures and reports."""
