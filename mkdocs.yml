site_name: alifekit
theme: readthedocs
extra_css: [tables.css]
strict: true
hooks: [tools/docs_hooks.py]
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
not_in_nav: |
  /files/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
            members_order: source
            filters: ["!^_"]
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
nav:
  - index.md
  - tutorial.md
  - architecture.md
  - Guide:
      - worlds.md
      - brains.md
      - minds.md
      - faculties.md
      - heredity.md
      - chemistry.md
      - populations.md
      - evolution.md
      - neat.md
      - viewer.md
      - recording.md
      - experiments.md
      - studies.md
      - rl.md
  - Interfaces:
      - plugins.md
      - fast-plugins.md
      - interfaces/object.md
      - interfaces/creature.md
      - interfaces/drive.md
      - interfaces/sense.md
      - interfaces/action.md
      - interfaces/life-cycle.md
      - interfaces/brain.md
      - interfaces/lobe.md
      - interfaces/learner.md
      - interfaces/gene.md
      - interfaces/genome.md
      - interfaces/selection.md
      - interfaces/process.md
      - interfaces/world.md
      - interfaces/scenario.md
  - Scenarios:
      - garden.md
      - habitats.md
      - bacteria.md
      - foragers.md
      - recurrent.md
      - arena.md
      - trail.md
  - Reference:
      - commands.md
      - files.md
      - speed.md
      - compiler.md
      - limits.md
      - api.md
