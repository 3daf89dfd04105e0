# The manual as a site. `make docs` builds it into site/, and any broken link or docstring fails the build.
site_name: genvsdisc
strict: true
exclude_docs: "*.py"
use_directory_urls: false   # so that site/index.html opens from the disk
theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/docstrings.py]
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
nav:
  - Start: index.md
  - which-approach.md
  - Tutorials:
      - tutorials/first-study.md
      - tutorials/your-table.md
      - tutorials/your-method.md
  - Work with a table:
      - your-table.md
      - predicting.md
      - counts.md
      - clinical.md
      - documents.md
  - Run simulations:
      - designs.md
      - extending.md
      - python.md
      - caching.md
      - snakemake.md
      - clusters.md
      - upgrading.md
  - Look up:
      - glossary.md
      - configuration.md
      - outputs.md
      - table-files.md
      - methods.md
      - networks.md
      - api.md
  - Check our evidence:
      - claims.md
      - classics.md
      - benchmarks.md
  - Mathematics and internals:
      - inference.md
      - theory.md
      - mathematics.md
      - solvers.md
      - architecture.md
