read <- function(name) readBin(name, "double", file.size(name) / 8)
y <- read("y")
X <- matrix(read("X"), length(y))
has_two_cores <- requireNamespace("doMC", quietly = TRUE)
if (has_two_cores) doMC::registerDoMC(2)

# `fit` takes whether to use both cores. The quickest run counts, so a short fit is warmed up.
answer <- function(fit, weights_of) {
  times <- c()
  for (parallel in unique(c(has_two_cores, FALSE))) {
    if (length(times) && min(times) > 10) break
    own <- c()
    repeat {
      own <- c(own, system.time(result <- fit(parallel))[["elapsed"]])
      if (sum(own) > 10 || (sum(own) > 2 && length(own) > 1)) break
    }
    times <- c(times, own)
  }
  weights <- paste(sprintf("%.17g", weights_of(result)), collapse = ",")
  cat(sprintf('{"seconds": %f, "weights": [%s]}\n', min(times), weights))
}
