# The R side of a peer. An array's file holds its number of axes, its shape and its values, all as float64.

read_array <- function(path) {
  stream <- file(path, "rb")
  on.exit(close(stream))
  shape <- readBin(stream, "double", readBin(stream, "double", 1))
  values <- readBin(stream, "double", prod(shape))
  if (length(shape) > 1) dim(values) <- shape
  values
}

write_array <- function(path, values) {
  if (isS4(values)) values <- as.matrix(values)
  shape <- if (is.null(dim(values))) length(values) else dim(values)
  writeBin(as.double(c(length(shape), shape, values)), path)
}

cpu_seconds <- function() sum(proc.time()[1:2])

# Answer each line "tolerance folder" with the seconds that solve(inputs, tolerance) took.
serve <- function(solve, version) {
  cat("version", as.character(version), "\n")
  flush(stdout())
  requests <- file("stdin", "r")
  loaded <- ""
  while (length(line <- readLines(requests, 1))) {
    tolerance <- as.numeric(sub(" .*", "", line))
    folder <- sub("^[^ ]* ", "", line)
    if (folder != loaded) {
      loaded <- folder
      names <- list.files(file.path(folder, "in"))
      inputs <- setNames(lapply(file.path(folder, "in", names), read_array), names)
    }
    # R's clock ticks in milliseconds, so a short solve is repeated.
    start <- cpu_seconds()
    runs <- 0
    while (runs == 0 || cpu_seconds() - start < 0.04) {
      outputs <- solve(inputs, tolerance)
      runs <- runs + 1
    }
    seconds <- (cpu_seconds() - start) / runs
    for (name in names(outputs)) write_array(file.path(folder, "out", name), outputs[[name]])
    cat("seconds", seconds, "\n")
    flush(stdout())
  }
}
