format: jb-book
root: book/index
# Only chapters are numbered: a section 3.2 would be taken for the paper's Theorem 3.2.
parts:
  - caption: Try it
    chapters:
      - file: book/playground
  - caption: The setting
    numbered: 1
    chapters:
      - file: notebooks/01_tasks
      - file: notebooks/02_robust_bayes
  - caption: What a transformer can do
    numbered: 1
    chapters:
      - file: notebooks/03_linear_rule
      - file: notebooks/04_krylov
      - file: notebooks/05_construction
  - caption: What training finds
    numbered: 1
    chapters:
      - file: notebooks/06_adversarial_training
      - file: notebooks/07_standard_training
      - file: notebooks/08_gradient_flow
  - caption: What it costs
    numbered: 1
    chapters:
      - file: notebooks/09_accuracy
      - file: notebooks/10_demonstrations
  - caption: Evidence, and past the paper
    numbered: 1
    chapters:
      - file: notebooks/11_experiments
      - file: notebooks/12_images
      - file: notebooks/13_pretrain_once
      - file: notebooks/14_own_idea
      - file: notebooks/15_beyond
  - caption: Guides
    chapters:
      - glob: book/refresher*
      - file: book/lecture
      - file: book/whats_new
      - file: book/notation
      - file: book/results_map
      - file: book/bibliography
      - file: book/cite
  - caption: The proofs' steps, checked
    chapters:
      - glob: notebooks/checks/*
  - caption: Manual
    chapters:
      - file: book/manual/reproducing
      - file: book/manual/machines
      - file: book/manual/pretrained
      - file: book/manual/your_data
      - file: book/manual/your_model
      - file: book/manual/images
      - file: book/manual/image_studies
      - file: book/manual/studies
      - file: book/manual/records
      - file: book/manual/training
      - file: book/manual/fast_path
      - file: book/manual/benchmarks
      - file: book/manual/departures
      - file: book/manual/contributing
      - file: book/api
