source(Sys.getenv("PEER_COMMON"))
design <- cbind(1, X)
invisible(loadNamespace("quantreg"))
answer(function(parallel) quantreg::rq.fit(design, y, method = "pfn"), function(fit) fit$coefficients)
