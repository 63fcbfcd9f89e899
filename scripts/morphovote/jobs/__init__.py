"""The functions that the rules call: they read files, call the layers below and write files."""
