# Run with `genvsdisc run --cores 2`, then open results/index.html.
# Edit and rerun: only what changed is computed. `genvsdisc plan` says what that will be.

seed: 0                                  # the root of every random stream
# store: results/store                   # the cache; several projects may share one

studies:
  figure2:                               # a target, and the folder results/figure2
    title: Effect of sparsity            # for presentation only
    model: isotropic                     # or gmrf, bernoulli, poisson, correlated, or my_file.MyModel
    # params: {prior: [0.5, 0.2]}        # the model's own settings; a list is swept
    p: 512                               # features
    s: [4, 16, 64]                       # coordinates in which the classes differ
    n: {from: 25, to: 400, step: 25}     # rows per class; a value, a list, or a range with step or factor
    seeds: 20
    estimators:                          # the keys are labels, free text
      # A penalty is a number, {rate: c} for c · sqrt(log p / n), cv, plugin or oracle.
      gen-thresh: {method: thresholded_means, penalty: {rate: 1}}
      logistic: {method: logistic, penalty: {rate: 1}}
      # logistic-cv: {method: logistic, penalty: cv}

  # clinic:                              # your own table, in place of a model
  #   table: {path: patients.csv, label: diagnosis}
  #   train_size: [10, 20, 40, 80]       # training rows in all
  #   seeds: 200
  #   estimators:
  #     nb: {method: naive_bayes}
  #     svm: {method: sklearn.svm.LinearSVC, options: {C: 0.1}, approach: discriminative}
