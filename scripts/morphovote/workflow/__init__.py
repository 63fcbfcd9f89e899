"""What the Snakefile calls while it is parsed. Nothing here may import a heavy library."""
