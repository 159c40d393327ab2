# Rscript leaps.R FILE ROWS K: FILE holds the columns and then y. Prints the seconds and the best K columns.
arguments <- commandArgs(trailingOnly = TRUE)
data <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), nrow = as.integer(arguments[2]))
k <- as.integer(arguments[3])
invisible(loadNamespace("leaps"))
start <- Sys.time()
fit <- leaps::regsubsets(data[, -ncol(data)], data[, ncol(data)], nvmax = k, intercept = FALSE, really.big = TRUE)
cat(as.numeric(Sys.time() - start, units = "secs"), which(summary(fit)$which[k, ]) - 1, "\n")
