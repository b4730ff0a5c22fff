source(Sys.getenv("PEER_COMMON"))
lambda <- read("grid")
folds <- read("folds") + 1
answer(
  function() glmnet::cv.glmnet(X, y, lambda = lambda, foldid = folds),
  function(fit) as.numeric(coef(fit, s = read("chosen")))
)
