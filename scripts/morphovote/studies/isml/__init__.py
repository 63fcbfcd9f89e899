"""The multi-atlas study of Liu, Zhang and Shen."""
