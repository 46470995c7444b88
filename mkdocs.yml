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
  - Guides by task:
      - Read your data: tables.md
      - Learn rules from a table: learning.md
      - Take a credit model to sign-off: credit-guide.md
      - Build a scorecard: scorecards.md
      - Predict counts and amounts: counts.md
      - Predict the time to an event: survival.md
      - Flag cases within a budget: alerts.md
      - Explain decisions: review.md
      - Write a report: review-report.md
      - Deploy a model: deploy.md
      - Monitor a model: monitoring.md
      - Learn from a large table: scale.md
      - Reason with written rules: logic.md
      - Induce a rule without training: induction.md
      - Train a neural rule model: neural.md
      - Explain a neural model: neural-explanations.md
      - Classify images: vision.md
  - Reference:
      - The rule language: language.md
      - Commands and names: api.md
      - Classes and functions: reference.md
      - Limits: limits.md
      - How the inducer works: induction-network.md
      - How the code is organised: architecture.md
  - Results:
      - Accuracy and size: benchmarks.md
      - Speed: speed.md
      - Results by task: task-results.md
      - Induction: induction-benchmark.md
      - Induced rules: induction-rules.md
      - Neural models: neural-results.md
      - Images: vision-results.md
