# glassoFast with a free diagonal, which takes a matrix of penalties.

source("serving.R")
library(glassoFast)

solve <- function(inputs, tolerance) {
  list(precision = glassoFast(inputs$S, inputs$penalties, thr = tolerance)$wi)
}

serve(solve, packageVersion("glassoFast"))
