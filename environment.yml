# From the top of a checkout: micromamba create -f environment.yml (or mamba, or conda env create).
name: genvsdisc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - charset-normalizer>=3.3
  - filelock>=3.30
  - jinja2>=3.1
  - matplotlib-base>=3.11
  - numba>=0.62,<0.69
  - numpy>=2.0.1
  - openpyxl>=3.1
  - packaging>=24
  - pandas>=2.2.2
  - platformdirs>=4
  - pyarrow>=17
  - pydantic>=2.11
  - pylatexenc>=2.10
  - pytest
  - pyyaml>=6
  - scikit-learn>=1.6
  - scipy>=1.14
  - seaborn>=0.13.2
  - tqdm>=4.66
  - typer>=0.16
  - xopen>=2
  - pip
  - pip:
      - snakemake>=9.27,<9.28
      - --editable .[cluster]
