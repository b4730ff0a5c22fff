read <- function(name) readBin(name, "double", file.size(name) / 8)
y <- read("y")
X <- matrix(read("X"), length(y))

answer <- function(fit, weights_of) {
  times <- c()
  while (sum(times) < 2) times <- c(times, system.time(result <- fit())[["elapsed"]])
  weights <- paste(sprintf("%.17g", weights_of(result)), collapse = ",")
  cat(sprintf('{"seconds": %f, "weights": [%s]}\n', min(times), weights))
}
