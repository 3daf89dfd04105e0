# The shipped study figure2_tuned, with seeds added only where a comparison is still open.
# genvsdisc run --cores 2 --configfile until_settled.yaml
studies:
  until_settled:
    title: Effect of sparsity, with seeds until each comparison is settled
    model: isotropic
    p: 512
    s: [4, 16, 64]
    n: {from: 25, to: 400, step: 25}
    seeds: {min: 10, max: 320, until: settled}
    margin: 0.005                          # a smaller gap counts as settled, too
    estimators:
      gen-thresh: {method: thresholded_means, penalty: {rate: 1}}
      logistic-quarter: {method: logistic, penalty: {rate: 0.25}}
      gen-thresh-cv: {method: thresholded_means, penalty: cv}
      logistic-cv: {method: logistic, penalty: cv}
