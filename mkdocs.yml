site_name: syllog
site_description: Models that people can read
site_dir: build/site
strict: true
use_directory_urls: false  # so that the pages also open from a folder
theme: readthedocs
extra_css: [style.css]
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}  # The signatures give the types.
            show_root_heading: true
            show_source: false
            filters: ["!^_"]
            inherited_members: false
nav:
  - Start here: index.md
  - Guides:
      - learning.md
      - tables.md
      - credit-guide.md
      - scorecards.md
      - counts.md
      - survival.md
      - alerts.md
      - review.md
      - review-report.md
      - monitoring.md
      - deploy.md
      - scale.md
      - logic.md
      - induction.md
      - neural.md
      - neural-explanations.md
      - vision.md
  - Reference:
      - language.md
      - api.md
      - reference.md
      - limits.md
      - induction-network.md
      - architecture.md
  - Results:
      - benchmarks.md
      - speed.md
      - induction-benchmark.md
      - induction-rules.md
      - neural-results.md
      - vision-results.md
