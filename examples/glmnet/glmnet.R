# Penalised logistic regression by R's glmnet, as a `command` of genvsdisc.
suppressPackageStartupMessages(library(glmnet))

batch <- tail(commandArgs(trailingOnly = TRUE), 1)
cells <- read.csv(file.path(batch, "cells.csv"))

for (i in seq_len(nrow(cells))) {
  cell <- cells[i, ]
  inside <- function(name) file.path(batch, cell$cell, name)
  y <- scan(inside("y.csv"), quiet = TRUE)
  x <- matrix(scan(inside("x.csv"), sep = ",", quiet = TRUE), nrow = length(y), byrow = TRUE)
  set.seed(cell$seed)

  settings <- list(x, factor(y), family = if (cell$classes == 2) "binomial" else "multinomial", standardize = FALSE)
  settings$alpha <- if (is.null(cell$l1_ratio)) 1 else cell$l1_ratio
  penalty <- cell$penalty
  if (penalty == "cv") penalty <- do.call(cv.glmnet, c(settings, nfolds = cell$folds))$lambda.min

  # glmnet converges best along a path of falling penalties.
  fit <- do.call(glmnet, c(settings, list(lambda = penalty * 2^(6:0), thresh = 1e-12)))
  if (length(fit$lambda) < 7) {
    writeLines("glmnet did not reach the penalty", inside("error.txt"))
    next
  }
  coefficients <- sapply(c(coef(fit)), function(path) path[, 7])
  writeLines(paste0("penalty,", penalty), inside("details.csv"))
  write.table(coefficients, inside("coefficients.csv"), sep = ",", row.names = FALSE, col.names = FALSE)
}
