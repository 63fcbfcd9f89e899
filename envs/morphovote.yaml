# For `--sdm conda`, and for `conda env create --file envs/morphovote.yaml`.
name: morphovote
channels:
  - conda-forge
dependencies:
  - python=3.14
  - immutables # has no wheel on PyPI, where it would require a C compiler
  - pip
  - pip:
      - -r requirements.txt
