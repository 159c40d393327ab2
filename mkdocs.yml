site_name: bestlin
site_description: The best linear model under a constraint
site_dir: build/site
use_directory_urls: false  # So that the pages also open from a folder, with no server.
hooks: [docs/hooks.py]
exclude_docs: |
  *.py
  __pycache__/
  results.json

nav:
  - What do you want?: index.md
  - Start:
      - About and install: about.md
      - Tutorial: tutorial.md
      - Examples: examples.md
      - Migrating: migrating.md
  - Guide:
      - Constraints: constraints.md
      - Outcomes: outcomes.md
      - Trust: trust.md
      - Effects: effects.md
      - Proof: proof.md
      - Data: data.md
      - Genetics: genotypes.md
      - Limits: limits.md
  - Reference:
      - Python: python.md
      - Docstrings: reference.md
      - C++: cpp.md
  - Evidence:
      - Benchmarks: benchmarks.md
      - Results: results/results.md
      - Statistics: statistics.md
      - Claims: claims.md
      - Their figures: results/claims.md
  - Architecture: architecture.md
  - Changelog: CHANGELOG.md
  - Notice: NOTICE.md

# Under --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]  # The source is read, not imported, so the site needs no compiler.
          options:
            docstring_section_style: list
            docstring_style: numpy
            extensions: [docs/hooks.py]
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
