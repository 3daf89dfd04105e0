# snakemake --profile profiles/slurm
executor: slurm
jobs: 50
retries: 2          # each retry doubles a job's memory and time, and starts from its last checkpoint
latency-wait: 60
# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
