# Snakemake applies this by itself, also beside a cluster's profile.
scheduler: greedy        # there are few jobs, so the ILP solver would only cost time
keep-going: true         # one study's failure does not stop the others
nolock: true             # the store has its own locks, which die with their job: two runs may go at once
rerun-incomplete: true   # after a kill, run again
