"""DICOM series: selection and conversion."""
