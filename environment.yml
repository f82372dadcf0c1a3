# From the project's folder:  conda env create && conda activate rnn-teach && rnn-teach lab
name: rnn-teach
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget>=0.9.13
  - autograd>=1.9.1
  - ipykernel>=7.3
  - ipython>=8.24
  - ipywidgets>=8.1
  - jupyter_client>=8.10
  - jupyter_server>=2.20
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - nbclient>=0.10
  - nbformat>=5.10
  - nbval>=0.11
  - numpy>=2.1
  - optree>=0.14
  - pillow>=10.0
  - psutil>=6.0
  - pytest>=8.0
  - pyzmq>=26
  - safetensors>=0.4.5
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - traitlets>=5.14
  - pip
  - pip:
      - .
