# What `./dev lint` needs besides the toolchain. It is separate so that building and testing need no Python.
name: dl4cpp-lint
channels:
  - conda-forge
dependencies:
  - python=3.12
  - ruff=0.16
  - mypy=1.20
  - shellcheck
  - clang-22 # For clang's own headers, such as stddef.h, which clang-tools comes without.
