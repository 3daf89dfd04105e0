# Run `genvsdisc run --cores 2` in this folder. Import paths are looked up beside this file.
seed: 0
studies:
  heavy_tails:
    title: Medians against means under heavy tails
    model: my_models.Laplace            # a class in my_models.py
    params: {shift: 1.5}
    p: 20
    s: 4
    n: [10, 30, 90]
    seeds: 5
    estimators:
      means: {method: thresholded_means, penalty: cv}
      medians:                          # a function in my_methods.py
        method: my_methods.thresholded_quantiles
        penalty: cv
        options: {quantile: 0.5}
        approach: generative
      svm:                              # any scikit-learn classifier
        method: sklearn.svm.LinearSVC
        options: {C: 0.1}
        approach: discriminative
