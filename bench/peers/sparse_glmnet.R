source(Sys.getenv("PEER_COMMON"))
levels <- Matrix::sparseMatrix(read("rows") + 1, read("columns") + 1, x = read("cells"))
design <- cbind(Matrix::Matrix(X, sparse = TRUE), levels)
lambda <- read("grid")
folds <- read("folds") + 1
family <- if (all(y %in% 0:1)) "binomial" else "gaussian"
answer(
  function(parallel) {
    glmnet::cv.glmnet(
      design, y, family = family, alpha = read("alpha"), lambda = lambda, foldid = folds,
      standardize = FALSE, parallel = parallel
    )
  },
  function(fit) as.numeric(coef(fit, s = read("chosen")))
)
