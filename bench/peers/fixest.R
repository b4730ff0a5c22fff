source(Sys.getenv("PEER_COMMON"))
suppressMessages(library(fixest))
setFixest_nthreads(2)
frame <- data.frame(X, y = y)
names(frame)[1:3] <- c("worker", "firm", "year")
frame[1:3] <- lapply(frame[1:3], as.integer)
terms <- paste(names(frame)[4:ncol(X)], collapse = " + ")
formula <- as.formula(paste("y ~", terms, "| worker + firm + year"))
seconds <- Inf
for (run in 1:3) {
  start <- Sys.time()
  table <- coeftable(feols(formula, frame, cluster = ~firm, notes = FALSE))
  seconds <- min(seconds, as.numeric(Sys.time() - start, units = "secs"))
}
figures <- paste(sprintf("%.15g", table[, 1:2]), collapse = ", ")
cat(sprintf('{"seconds": %f, "weights": [%s]}\n', seconds, figures))
