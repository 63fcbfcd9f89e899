# The defaults, generated from morphovote/config.py. Your own file needs only the keys you change:
#   morphovote run --cores 4 --configfile my-study.yaml
# Paths are relative to the working directory.

samples: null # the sample sheet; null runs the simulated cohort
input: head # head: raw T1. brain: stripped T1. gm: grey-matter maps in MNI space. table: `features`
features: [] # feature tables, each one view; beside images, for the primary study
results: results
studies: [primary, isml, reduction] # those that `all`, `report` and `audit` cover
tasks: null # {name: {column: diagnosis, positive: [AD], negative: [CN]}}; null: the papers' tasks
splits: null # {group: COLUMN} keeps its members together. Or {leave_out: COLUMN}, or {test: COLUMN}
exclude: [] # scans or subjects to leave out, each alone or with a reason: [s01, s02: motion]
ignore: [] # columns of the feature tables to leave out
accept: [] # scans, subjects or columns that a check stopped on, which you have inspected and keep
missing_values: {} # codes of the sheet and the feature tables: {COLUMN: [-4, 999, refused]}
timepoints: [] # their order, where their names do not determine it
seed: 0
voxel_mm: 1.5 # of the maps
class_weights: true # weight the SVM's classes by their inverse size
cerebellum_mask: null # a mask in MNI space; null computes one from the template
parcellation: null # {image: FILE, names: FILE} in MNI space; null: FreeSurfer's Desikan-Killiany
confounds: [] # columns that are regressed out in each training set: [age, sex, head_size, vendor]
permutations: 0 # label permutations for a permutation test; each costs one repeat of a study
model: null # for the target `predict`: a directory that `train` wrote

primary:
  repeats: 1 # repeats of the outer split
  inner_folds: 5
  folds: 10 # of the outer split; the primary study uses no more than its smallest class has subjects
  lead: Stack # the method that the report's summary is about
  methods: {} # your estimators: {NAME: {estimator: module.Class, params: {}, grid: {}, views: []}}

isml:
  repeats: 1 # repeats of the outer split
  inner_folds: 5
  folds: 10 # of the outer split; the primary study uses no more than its smallest class has subjects
  feature_counts: [5, 10, 20, 40, 80, 160, 320, 640] # PC's and COMPARE's grid
  compare_prefilter: 640 # features that COMPARE passes to SVM-RFE
  penalty_exponents: [0, -1, -2, -3, -4, -5, -6, -7, -8, -9, -10] # lambda / lambda_max, as 2^x
  max_subclasses: 4 # in each class
  atlases: 10
  atlas_scans: [] # scan names or T1 files to use as the atlases, in place of selecting them
  registration: composed # composed: through MNI, then refined on the pair. direct: from scratch
  smoothing_fwhm_mm: 6.0 # of the density maps
  features: 1500 # regions kept in each atlas
  region_fwhm_mm: 6.0 # smoothing before the watershed; more gives fewer, larger regions

reduction:
  repeats: 1 # repeats of the outer split
  inner_folds: 10
  degrees: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10] # PKPCA's grid
  neighbours: [6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30] # Isomap's and LLE's grid
  timepoints: [] # those to study; empty: all
  methods: [] # those to run; empty: all
  smoothing_fwhm_mm: 0.0 # of the maps
  autoencoder_dimensions: sampled # sampled: the estimated ones and about 12 more. all: every one

audit:
  shuffles: 3

train:
  method: ISML # or Stack, PC, COMPARE or LASSO

simulation: # used only without `samples`
  subjects_per_group: 12
  months: [0, 24] # the time points
  scan_voxel_mm: 2.0
