# Generated from morphovote/config.py, for editors.
$defs:
  AuditConfig:
    additionalProperties: false
    properties:
      shuffles: {default: 3, ge: 1, le: 100, title: Shuffles, type: integer}
    title: AuditConfig
    type: object
  EstimatorConfig:
    additionalProperties: false
    properties:
      estimator: {pattern: ^\w+(\.\w+)+$, title: Estimator, type: string}
      params:
        additionalProperties: true
        default: {}
        title: Params
        type: object
      grid:
        additionalProperties:
          items: {}
          minItems: 1
          type: array
        default: {}
        title: Grid
        type: object
      views:
        default: []
        items: {type: string}
        title: Views
        type: array
    required: [estimator]
    title: EstimatorConfig
    type: object
  IsmlConfig:
    additionalProperties: false
    properties:
      repeats: {default: 1, description: repeats of the outer split, ge: 1, le: 100, title: Repeats, type: integer}
      inner_folds: {default: 5, ge: 2, le: 100, title: Inner Folds, type: integer}
      folds: {default: 10, description: of the outer split; the primary study uses no more than its smallest
          class has subjects, ge: 2, le: 100, title: Folds, type: integer}
      feature_counts:
        default: [5, 10, 20, 40, 80, 160, 320, 640]
        description: PC's and COMPARE's grid
        items: {ge: 1, type: integer}
        minItems: 1
        title: Feature Counts
        type: array
      compare_prefilter: {default: 640, description: features that COMPARE passes to SVM-RFE, ge: 1, title: Compare
          Prefilter, type: integer}
      penalty_exponents:
        default: [0, -1, -2, -3, -4, -5, -6, -7, -8, -9, -10]
        description: lambda / lambda_max, as 2^x
        items: {ge: -14, le: 0, type: number}
        title: Penalty Exponents
        type: array
      max_subclasses: {default: 4, description: in each class, ge: 1, le: 10, title: Max Subclasses, type: integer}
      atlases: {default: 10, ge: 1, le: 99, title: Atlases, type: integer}
      atlas_scans:
        default: []
        description: scan names or T1 files to use as the atlases, in place of selecting them
        items: {type: string}
        title: Atlas Scans
        type: array
      registration:
        default: composed
        description: 'composed: through MNI, then refined on the pair. direct: from scratch'
        enum: [composed, direct]
        title: Registration
        type: string
      smoothing_fwhm_mm: {default: 6.0, description: of the density maps, ge: 0, le: 30, title: Smoothing
          Fwhm Mm, type: number}
      features: {default: 1500, description: regions kept in each atlas, ge: 1, title: Features, type: integer}
      region_fwhm_mm: {default: 6.0, description: 'smoothing before the watershed; more gives fewer, larger
          regions', ge: 0, le: 30, title: Region Fwhm Mm, type: number}
    title: IsmlConfig
    type: object
  ParcellationConfig:
    additionalProperties: false
    properties:
      image: {pattern: '^[^{}<]+$', title: Image, type: string}
      names: {pattern: '^[^{}<]+$', title: Names, type: string}
    required: [image, names]
    title: ParcellationConfig
    type: object
  PrimaryConfig:
    additionalProperties: false
    properties:
      repeats: {default: 1, description: repeats of the outer split, ge: 1, le: 100, title: Repeats, type: integer}
      inner_folds: {default: 5, ge: 2, le: 100, title: Inner Folds, type: integer}
      folds: {default: 10, description: of the outer split; the primary study uses no more than its smallest
          class has subjects, ge: 2, le: 100, title: Folds, type: integer}
      lead: {default: Stack, description: the method that the report's summary is about, title: Lead,
        type: string}
      methods:
        additionalProperties: {$ref: '#/$defs/EstimatorConfig'}
        default: {}
        description: 'your estimators: {NAME: {estimator: module.Class, params: {}, grid: {}, views: []}}'
        maxProperties: 50
        title: Methods
        type: object
    title: PrimaryConfig
    type: object
  ReductionConfig:
    additionalProperties: false
    properties:
      repeats: {default: 1, description: repeats of the outer split, ge: 1, le: 100, title: Repeats, type: integer}
      inner_folds: {default: 10, ge: 2, le: 100, title: Inner Folds, type: integer}
      degrees:
        default: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
        description: PKPCA's grid
        items: {ge: 1, le: 20, type: integer}
        minItems: 1
        title: Degrees
        type: array
      neighbours:
        default: [6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27,
          28, 29, 30]
        description: Isomap's and LLE's grid
        items: {ge: 1, type: integer}
        minItems: 1
        title: Neighbours
        type: array
      timepoints:
        default: []
        description: 'those to study; empty: all'
        items: {type: string}
        title: Timepoints
        type: array
      methods:
        default: []
        description: 'those to run; empty: all'
        items: {type: string}
        title: Methods
        type: array
      smoothing_fwhm_mm: {default: 0.0, description: of the maps, ge: 0, le: 30, title: Smoothing Fwhm
          Mm, type: number}
      autoencoder_dimensions:
        default: sampled
        description: 'sampled: the estimated ones and about 12 more. all: every one'
        enum: [sampled, all]
        title: Autoencoder Dimensions
        type: string
    title: ReductionConfig
    type: object
  SimulationConfig:
    additionalProperties: false
    properties:
      subjects_per_group: {default: 12, ge: 1, le: 5000, title: Subjects Per Group, type: integer}
      months:
        default: [0, 24]
        description: the time points
        items: {ge: 0, le: 120, type: integer}
        minItems: 1
        title: Months
        type: array
      scan_voxel_mm: {default: 2.0, ge: 1, le: 6, title: Scan Voxel Mm, type: number}
    title: SimulationConfig
    type: object
  SplitsConfig:
    additionalProperties: false
    properties:
      group:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        title: Group
      leave_out:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        title: Leave Out
      test:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        title: Test
    title: SplitsConfig
    type: object
  TaskConfig:
    additionalProperties: false
    properties:
      column: {default: diagnosis, title: Column, type: string}
      positive:
        anyOf:
        - items:
            anyOf:
            - {type: integer}
            - {type: number}
            - {type: string}
          minItems: 1
          type: array
        - {type: 'null'}
        default: null
        title: Positive
      negative:
        anyOf:
        - items:
            anyOf:
            - {type: integer}
            - {type: number}
            - {type: string}
          minItems: 1
          type: array
        - {type: 'null'}
        default: null
        title: Negative
      classes:
        anyOf:
        - additionalProperties:
            items:
              anyOf:
              - {type: integer}
              - {type: number}
              - {type: string}
            minItems: 1
            type: array
          maxProperties: 10
          minProperties: 2
          type: object
        - {type: 'null'}
        default: null
        title: Classes
      kind:
        anyOf:
        - {const: number, type: string}
        - {type: 'null'}
        default: null
        title: Kind
    title: TaskConfig
    type: object
  TrainConfig:
    additionalProperties: false
    properties:
      method: {default: ISML, description: 'or Stack, PC, COMPARE or LASSO', title: Method, type: string}
    title: TrainConfig
    type: object
additionalProperties: false
properties:
  samples:
    anyOf:
    - {minLength: 1, type: string}
    - {type: 'null'}
    default: null
    description: the sample sheet; null runs the simulated cohort
    title: Samples
  input:
    default: head
    description: 'head: raw T1. brain: stripped T1. gm: grey-matter maps in MNI space. table: `features`'
    enum: [head, brain, gm, table]
    title: Input
    type: string
  features:
    default: []
    description: feature tables, each one view; beside images, for the primary study
    items: {pattern: '^[^{}<]+$', type: string}
    maxItems: 99
    title: Features
    type: array
  results: {default: results, pattern: '^[^{}<]+$', title: Results, type: string}
  studies:
    default: [primary, isml, reduction]
    description: those that `all`, `report` and `audit` cover
    items: {type: string}
    minItems: 1
    title: Studies
    type: array
  tasks:
    anyOf:
    - additionalProperties: {$ref: '#/$defs/TaskConfig'}
      minProperties: 1
      type: object
    - {type: 'null'}
    default: null
    description: '{name: {column: diagnosis, positive: [AD], negative: [CN]}}; null: the papers'' tasks'
    title: Tasks
  splits:
    anyOf:
    - {$ref: '#/$defs/SplitsConfig'}
    - {type: 'null'}
    default: null
    description: '{group: COLUMN} keeps its members together. Or {leave_out: COLUMN}, or {test: COLUMN}'
  exclude:
    default: []
    description: 'scans or subjects to leave out, each alone or with a reason: [s01, s02: motion]'
    items:
      anyOf:
      - {type: string}
      - additionalProperties:
          anyOf:
          - {maxLength: 200, type: string}
          - {type: 'null'}
        type: object
    title: Exclude
    type: array
  ignore:
    default: []
    description: columns of the feature tables to leave out
    items: {type: string}
    title: Ignore
    type: array
  accept:
    default: []
    description: scans, subjects or columns that a check stopped on, which you have inspected and keep
    items: {type: string}
    title: Accept
    type: array
  missing_values:
    additionalProperties:
      items:
        anyOf:
        - {type: integer}
        - {type: number}
        - {type: string}
      minItems: 1
      type: array
    default: {}
    description: 'codes of the sheet and the feature tables: {COLUMN: [-4, 999, refused]}'
    title: Missing Values
    type: object
  timepoints:
    default: []
    description: their order, where their names do not determine it
    items: {type: string}
    title: Timepoints
    type: array
  seed: {default: 0, ge: 0, title: Seed, type: integer}
  voxel_mm: {default: 1.5, description: of the maps, ge: 1, le: 6, title: Voxel Mm, type: number}
  class_weights: {default: true, description: weight the SVM's classes by their inverse size, title: Class
      Weights, type: boolean}
  cerebellum_mask:
    anyOf:
    - {minLength: 1, type: string}
    - {type: 'null'}
    default: null
    description: a mask in MNI space; null computes one from the template
    title: Cerebellum Mask
  parcellation:
    anyOf:
    - {$ref: '#/$defs/ParcellationConfig'}
    - {type: 'null'}
    default: null
    description: '{image: FILE, names: FILE} in MNI space; null: FreeSurfer''s Desikan-Killiany'
  confounds:
    default: []
    description: 'columns that are regressed out in each training set: [age, sex, head_size, vendor]'
    items: {type: string}
    title: Confounds
    type: array
  permutations: {default: 0, description: label permutations for a permutation test; each costs one repeat
      of a study, ge: 0, le: 10000, title: Permutations, type: integer}
  model:
    anyOf:
    - {minLength: 1, type: string}
    - {type: 'null'}
    default: null
    description: 'for the target `predict`: a directory that `train` wrote'
    title: Model
  primary:
    $ref: '#/$defs/PrimaryConfig'
    default:
      repeats: 1
      inner_folds: 5
      folds: 10
      lead: Stack
      methods: {}
  isml:
    $ref: '#/$defs/IsmlConfig'
    default:
      repeats: 1
      inner_folds: 5
      folds: 10
      feature_counts: [5, 10, 20, 40, 80, 160, 320, 640]
      compare_prefilter: 640
      penalty_exponents: [0.0, -1.0, -2.0, -3.0, -4.0, -5.0, -6.0, -7.0, -8.0, -9.0, -10.0]
      max_subclasses: 4
      atlases: 10
      atlas_scans: []
      registration: composed
      smoothing_fwhm_mm: 6.0
      features: 1500
      region_fwhm_mm: 6.0
  reduction:
    $ref: '#/$defs/ReductionConfig'
    default:
      repeats: 1
      inner_folds: 10
      degrees: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
      neighbours: [6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27,
        28, 29, 30]
      timepoints: []
      methods: []
      smoothing_fwhm_mm: 0.0
      autoencoder_dimensions: sampled
  audit:
    $ref: '#/$defs/AuditConfig'
    default: {shuffles: 3}
  train:
    $ref: '#/$defs/TrainConfig'
    default: {method: ISML}
  simulation:
    $ref: '#/$defs/SimulationConfig'
    default:
      subjects_per_group: 12
      months: [0, 24]
      scan_voxel_mm: 2.0
    description: used only without `samples`
title: Config
type: object
