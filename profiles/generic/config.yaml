# snakemake --profile profiles/generic
# Any scheduler: replace these three commands, which are Slurm's. The first must print the job's id.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  sbatch --parsable --cpus-per-task={threads} --mem={resources.mem_mb} --time={resources.runtime} --output=/dev/null
# It is given that id, and prints running, success or failed. A scheduler that is too busy to answer is asked again.
cluster-generic-status-cmd: >-
  status() { case $(squeue --noheader --states=all --format=%T --jobs="$1" 2>&1) in
  COMPLETED) echo success;;
  *ING|SUSPENDED|STOPPED|REQUEUE*|*"timed out"*|*"Unable to contact"*) echo running;;
  *) echo failed;;
  esac; }; status
cluster-generic-cancel-cmd: scancel
jobs: 50
retries: 2          # each retry doubles a job's memory and time, and starts from its last checkpoint
latency-wait: 60
