"""The ADNI importer."""
