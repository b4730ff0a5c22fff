source(Sys.getenv("PEER_COMMON"))
lambda <- read("grid")
folds <- read("folds") + 1
family <- list("gaussian", "poisson", "multinomial", Gamma("log"))[[read("family") + 1]]
answer(
  function(parallel) {
    glmnet::cv.glmnet(
      X, y, family = family, alpha = read("alpha"), lambda = lambda, foldid = folds,
      penalty.factor = read("factors"), lower.limits = read("lower"), parallel = parallel
    )
  },
  function(fit) {
    weights <- coef(fit, s = read("chosen"))
    as.numeric(if (is.list(weights)) Matrix::t(do.call(cbind, weights)) else weights)
  }
)
