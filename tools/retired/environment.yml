# The oracles for retired formats, which need an older Python than the other tools:
# micromamba create -f tools/retired/environment.yml -p FOLDER, then its pip with --no-deps and requirements.txt.
channels:
  - conda-forge
dependencies:
  - python=3.9
  - pip
  - pytorch=1.9.0=cpu*
  - numpy=1.23.5
  - protobuf=3.16.0
  - future
  - requests
  - six
