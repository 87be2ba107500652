# Validation. Python scores the held-out risks; R prints and draws what it finds.

cross_validate <- function(fit, folds = 5, ...) {
  fit <- current_fit(fit, "cross_validate")
  options <- python_options(with_seed(list(folds = folds, ...)))
  fields <- ask_about(fit, "validation", "cross_validate()", options, in_python = "fit.validate()")
  fields$table <- list2DF(fields$table)
  structure(c(fields, fit[c("response", "classes")]), class = "sdrbinary_validation")
}

print.sdrbinary_validation <- function(x, digits = 3, ...) {
  refuse_extra(...)
  scores <- grep("_se$", names(x$table)[-1], value = TRUE, invert = TRUE)
  cells <- vapply(scores, function(score) {
    paste0(fixed(x$table[[score]], digits), " (", fixed(x$table[[paste0(score, "_se")]], digits), ")")
  }, x$table$model)
  cat("Held-out scores (s.e.) over ", length(x$dimensions), " folds, in which d = ", toString(x$dimensions), "\n", sep = "")
  print(`rownames<-`(cells, x$table$model), quote = FALSE, right = TRUE)
  invisible(x)
}

tidy.sdrbinary_validation <- function(x, ...) {
  refuse_extra(...)
  x$table
}

plot.sdrbinary_validation <- function(x, ...) {
  groups <- x$calibration
  key <- series(vapply(groups, `[[`, "", "name"))
  span <- range(0, unlist(lapply(groups, `[`, c("centres", "rates"))))
  labels <- list(xlab = paste0("Held-out ", risk_label(x), if (length(x$classes) > 2) ", all classes pooled"), ylab = "Observed rate")
  open_plot(span, span, rbind(key, entry("calibrated", grey, lty = 1)), labels, ...)
  graphics::lines(span, span, col = grey)
  for (k in seq_along(groups)) draw_series(groups[[k]]$centres, groups[[k]]$rates, key[k, ], cex = 0.8)
  invisible(x)
}
