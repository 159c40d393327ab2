# Rscript susie.R FOLDER ROWS [N]: fits each response in FOLDER/y.bin on FOLDER/X.bin, and writes the results there.
# With N, those are the z-scores and the correlations of a study of N samples.
suppressMessages(library(susieR))
arguments <- commandArgs(trailingOnly = TRUE)
path <- function(name) file.path(arguments[1], name)
read <- function(name) matrix(readBin(path(name), "double", file.size(path(name)) / 8), nrow = as.integer(arguments[2]))
X <- read("X.bin")
Y <- read("y.bin")
n <- as.numeric(arguments[3])
fit_one <- function(y) {
  suppressMessages(suppressWarnings(if (is.na(n)) susie(X, y, L = 10) else susie_rss(y, X, n, L = 10)))
}
invisible(fit_one(Y[, 1]))  # A warm-up.
results <- apply(Y, 2, function(y) {
  seconds <- system.time(fit <- fit_one(y), gcFirst = FALSE)[["elapsed"]]
  members <- matrix(0, ncol(X), 10)
  for (i in seq_along(fit$sets$cs)) members[fit$sets$cs[[i]], i] <- 1
  c(seconds, fit$pip, coef(fit), members)
})
writeBin(as.vector(results), path("results.bin"))
