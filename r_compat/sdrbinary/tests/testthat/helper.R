# Where RETICULATE_PYTHON is set, no test skips.
needs_python <- function() skip_if(!nzchar(Sys.getenv("RETICULATE_PYTHON")), "RETICULATE_PYTHON is not set")

# The response follows a + b, and not c or g.
example_table <- function(n = 150) {
  set.seed(11)
  table <- data.frame(a = rnorm(n), b = rnorm(n), c = rnorm(n), g = factor(sample(c("u", "v", "w"), n, TRUE)))
  table$y <- factor(ifelse(2 * (table$a + table$b) + rlogis(n) > 0, "yes", "no"))
  rownames(table) <- paste0("row", seq_len(n))
  table
}

# For tests of R's side, which all estimators share.
quick <- function(formula, data, ...) sir(formula, data, d = 1, random_state = 0, ...)

saved_fit <- function(version = 1) readRDS(system.file("extdata", sprintf("version-%d.rds", version), package = "sdrbinary"))

holds_text <- function(object, text) length(grepRaw(text, serialize(object, NULL), fixed = TRUE)) > 0

in_new_r <- function(code, python) {
  script <- tempfile(fileext = ".R")
  writeLines(deparse(code), script)
  env <- c(paste0("RETICULATE_PYTHON=", shQuote(python)), "PYTHONPATH=", "R_TESTS=")
  paste(system2(file.path(R.home("bin"), "Rscript"), shQuote(script), TRUE, TRUE, env = env), collapse = "\n")
}

on_null_device <- function(code) {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  grDevices::dev.control("enable")
  code
  length(grDevices::recordPlot()[[1]])
}
