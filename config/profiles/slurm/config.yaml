# morphovote run --profile config/profiles/slurm --configfile my-study.yaml
executor: slurm
jobs: 200
retries: 2
latency-wait: 60

# Most jobs take seconds, so they are submitted in batches, which run one job after another.
cores: 1 # of each submission
groups:
  convert_dicom: scans
  preprocess_scan: scans
  draw_scan: scans
  adopt_map: maps
  register_to_atlases: registrations
  register_to_model: registrations
  split_subjects: splits
  learn_view: regions
  fit_member: regions
  audit_view: audit
  classify_folds: folds
  fit_primary: primary
  correlate_scores: correlations
  plot_correlations: correlations
  describe_subclasses: subclasses
  plot_selection: plots
  publish_review: reviews
  publish_ranking: rankings
group-components:
  scans: 12
  maps: 100
  registrations: 30
  splits: 20
  regions: 10
  audit: 5
  folds: 2
  primary: 4
  correlations: 20
  subclasses: 20
  plots: 20
  reviews: 3
  rankings: 3

# Memory is in MB, with about twice what was measured; time is in minutes, with ten times or more.
# A batch gets the sum of its jobs' times.
# The comments give the measurements, at 1.5 mm. Inputs grow with the cohort and on a finer grid.
default-resources:
  # Yours to fill in, unless the cluster's defaults will do:
  # slurm_account: my-account
  # slurm_partition: my-partition
  mem_mb: attempt * (1800 + len(input)) # at most 820 MB, and 60 s for 459 maps
  runtime: attempt * (10 + len(input) // 30)

set-resources:
  preprocess_scan: # 1,200 MB and 11 s for a head; 2,000 MB for a model of format 1
    mem_mb: attempt * 3000
    runtime: attempt * 4
  convert_dicom: &seconds
    runtime: attempt * 2
  draw_scan: *seconds
  adopt_map: *seconds
  split_subjects:
    runtime: attempt * 3
  choose_atlases: &pairs # compares every pair of scans, of which each has up to three files
    mem_mb: attempt * (1500 + len(input) // 2)
    runtime: attempt * (10 + len(input) // 60 + (len(input) // 600) ** 2)
  collect_qc: *pairs
  register_to_atlases: &registration # 600 MB, and 12 s for 10 atlases with `direct`
    mem_mb: attempt * 2500
    runtime: attempt * (2 + len(input) // 15)
  register_to_model: *registration
  sample_maps: # 0.3 MB and 0.1 s for each map
    mem_mb: attempt * (1500 + len(input))
  fit_primary: &stack # 900 MB and 15 s for 234 of 459 sampled maps, which are 120 MB
    mem_mb: attempt * (1500 + 12 * input.size_mb)
    runtime: attempt * (15 + (input.size_mb // 60) ** 2)
  fit_stack: *stack
  learn_view: &regions # 1,450 MB and 22 s for 234 maps, which are 250 MB
    mem_mb: attempt * (1000 + 9 * input.size_mb)
    runtime: attempt * (10 + input.size_mb // 30)
  fit_member: *regions
  audit_view:
    mem_mb: attempt * (1000 + 5 * input.size_mb)
    runtime: attempt * (10 + (input.size_mb // 80) ** 2)
  classify_folds: # 1,550 MB and 60 s for 234 subjects in 10 atlases, which are 800 MB
    mem_mb: attempt * (1500 + 2 * input.size_mb)
    runtime: attempt * (15 + (input.size_mb // 250) ** 2)
  estimate_dimensions: &reducers # 550 MB and 30 s for 200 scans, whose summaries are 30 MB
    mem_mb: attempt * (1000 + 15 * input.size_mb)
    runtime: attempt * (30 + (input.size_mb // 15) ** 2)
  sweep_reducers: *reducers
  audit_reducers: *reducers
  train_autoencoder: # 2,100 MB and 90 s for 200 scans, on its default dimensions
    mem_mb: attempt * (1500 + 14 * len(input))
    runtime: attempt * (20 + len(input) // 3)
  collect_predictions: &predictions # these hold whole tables of predictions
    mem_mb: attempt * (1000 + 20 * input.size_mb)
    runtime: attempt * (10 + input.size_mb // 50)
  publish_reduction: *predictions
  count_views: *predictions
  compare_methods: *predictions
  collect_audit: *predictions
