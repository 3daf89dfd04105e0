genvsdisc:   # what a config.yaml of genvsdisc would hold
  studies:
    small:
      model: isotropic
      p: 50
      s: 4
      n: [20, 80]
      seeds: 5
      estimators:
        thresholded: {method: thresholded_means, penalty: {rate: 1}}
        all features: {method: thresholded_means, penalty: 0}
