# The Python tools' environment: micromamba create -f tools/environment.yml -p FOLDER, then its pip with requirements.txt.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pytorch-cpu=2.13.0
  - torchvision=0.28.0
  - onnx=1.22.0
  - onnxruntime=1.26.0
  - numpy=2.4.6
  - pillow=12.3.0
  - shellcheck=0.11.0
