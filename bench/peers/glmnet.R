source(Sys.getenv("PEER_COMMON"))
lambda <- read("grid")
folds <- read("folds") + 1
answer(
  function(parallel) glmnet::cv.glmnet(X, y, lambda = lambda, foldid = folds, parallel = parallel),
  function(fit) as.numeric(coef(fit, s = read("chosen")))
)
