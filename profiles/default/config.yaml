# Snakemake reads this for every run of the Snakefile beside this directory.
keep-going: true # a failed scan does not stop the others
# Snakemake's records and lock lie in the working directory. Ours lie with the results, and replace
# its other rerun triggers, its markers of incomplete files and its lock.
rerun-triggers: [mtime, software-env]
ignore-incomplete: true
nolock: true
max-checksum-file-size: 0 # it would read each small input again for each output
scheduler: greedy
scheduler-subsample: 50 # or each choice of a job would look at every waiting job's files
quiet: [rules, host] # a job's block can list thousands of files
