# snakemake --profile profiles/generic
# Any scheduler: put its submit command here. It must print the job's id.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  sbatch --parsable --cpus-per-task={threads} --mem={resources.mem_mb} --time={resources.runtime} --output=/dev/null
jobs: 50
retries: 2          # each retry doubles a job's memory and time, and starts from its last checkpoint
latency-wait: 60
