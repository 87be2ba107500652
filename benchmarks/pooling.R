# Pooled effects where a confounder is missing at random in 30% of rows, beside mice's pooling of glm.
# Usage: Rscript benchmarks/pooling.R [draws] [first seed], with the R package installed and RETICULATE_PYTHON set.
suppressMessages(library(sdrbinary))
given <- as.integer(commandArgs(TRUE))
seeds <- c(given[-1], 1)[1] + seq_len(c(given, 200)[1])
effect <- -0.7

one_draw <- function(seed, n = 600) {
  set.seed(seed)
  table <- data.frame(x = rnorm(n), z = rnorm(n), noise = rnorm(n))
  table$treated <- as.integer(rlogis(n) < table$x)
  table$y <- as.integer(rlogis(n) < table$x + table$z / 2 + effect * table$treated)
  # Whether the confounder is seen depends on the response, the treatment and z.
  table$x[rlogis(n) < -1.85 + table$y + table$treated * 0.8 + table$z / 2] <- NA
  imputed <- mice::mice(table, m = 5, method = "norm", maxit = 1, printFlag = FALSE)
  own <- generics::tidy(pool_fits(with(imputed, wopg(y ~ x + z + noise, adjust = "treated", tests = FALSE))))
  theirs <- mice::pool(with(imputed, glm(y ~ treated + x + z + noise, binomial)))
  limits <- unlist(summary(theirs, conf.int = TRUE)[2, c("2.5 %", "97.5 %")])
  theirs <- theirs$pooled[2, ]
  c(
    missing = mean(is.na(table$x)), bias = own$estimate - effect, glm_bias = theirs$estimate - effect,
    coverage = own$conf.low < effect && effect < own$conf.high, glm_coverage = limits[[1]] < effect && effect < limits[[2]],
    gap_in_errors = abs(own$estimate - theirs$estimate) / sqrt(theirs$t), error_ratio = own$std.error / sqrt(theirs$t),
    fmi = own$fmi, glm_fmi = theirs$fmi
  )
}

found <- sapply(seeds, one_draw)
print(round(cbind(mean = rowMeans(found), least = apply(found, 1, min), most = apply(found, 1, max)), 3))
