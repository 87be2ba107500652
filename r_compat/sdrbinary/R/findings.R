# Effects and the sufficiency test. Python computes them; R encodes the rows that it asks about.

# The variables of which a term makes labels one for one, as factor(k) does and cut(age, ...) does not.
labelled_variables <- function(frame, data) {
  read <- lapply(variables_of(attr(frame, "terms")), function(variable) intersect(names_in(variable), names(data)))
  unlist(Map(function(labels, name) {
    if (is_label(labels) && length(name) == 1 && length(unique(labels)) == length(unique(data[[name]]))) name
  }, frame, read))
}

# The user's own variables for every row that went to Python; a matrix counts as its columns.
own_variables <- function(fit, input, what) {
  read <- intersect(names_in(attr(stats::delete.response(fit$terms), "predvars")), fit$variables)
  data <- c(as.list(input$frame), input$variables)[read]
  if (anyNA(names(data))) refuse(what, " needs a formula in the names of the columns, with the table as data.")
  counts <- input$used & (input$design$weights %||% 1) > 0
  labelled <- labelled_variables(input$frame, data)
  each <- Map(function(x, name) {
    if (is.matrix(x)) {
      labels <- paste0(name, if (ncol(x) > 1) colnames(x) %||% seq_len(ncol(x)))
      return(lapply(seq_len(ncol(x)), function(j) list(label = labels[j], name = name, column = j, values = x[, j])))
    }
    discrete <- is_label(x) || is.logical(x) || name %in% labelled
    list(list(label = name, name = name, values = x, levels = if (discrete) sort(unique(x[counts]), method = "radix")))
  }, data, read)
  list(data = structure(data, row.names = seq_along(counts), class = "data.frame"), each = do.call(c, unname(each)))
}

set_variable <- function(data, variable, value) {
  x <- data[[variable$name]]
  if (!is.null(variable$levels)) {
    x <- rep(variable$levels[match(value, paste(as_utf8(variable$levels)))], nrow(data))
  } else if (is.matrix(x)) {
    x[, variable$column] <- value
  } else {
    x <- `attributes<-`(rep_len(value, nrow(data)), attributes(x))
  }
  `[[<-`(data, variable$name, value = x)
}

# A term such as rank(x) means something else once x is set alike in every row.
check_rowwise <- function(fit, input, data, what) {
  half <- which(input$used)[c(TRUE, FALSE)]
  again <- tryCatch(terms_matrix(fit, data[half, , drop = FALSE]), error = function(error) NULL)
  same <- !is.null(again) && isTRUE(all.equal(c(again), c(encode(input$frame[half, , drop = FALSE], fit$coding))))
  if (!same) {
    refuse(what, " needs terms that read one row at a time, unlike rank(x) or cut(x, 3). Compute such a column before fitting.")
  }
}

ask_with_variables <- function(fit, action, what, ..., in_python = paste0("fit.", action, "()")) {
  if (is.null(fit$risk$errors)) refuse_without_likelihood(fit, what)
  input <- input_of(fit, what, in_python)
  own <- own_variables(fit, input, what)
  check_rowwise(fit, input, own$data, what)
  encode_rows <- function(rows, number, value) {
    data <- own$data[unpack(rows), , drop = FALSE]
    if (number > 0) data <- set_variable(data, own$each[[number]], unpack(value))
    # An error may not unwind through Python.
    tryCatch(pack(suppressWarnings(terms_matrix(fit, data))), error = conditionMessage)
  }
  variables <- lapply(own$each, function(variable) {
    numbers <- if (is.null(variable$levels)) pack(unclass(variable$values))
    list(name = as_utf8(variable$label), levels = text_list(variable$levels), numbers = numbers)
  })
  ask_about(fit, action, what, list(each = variables, encode = encode_rows), ...)
}

check_variable <- function(term) {
  if (!is.character(term) || length(term) != 1 || is.na(term)) refuse("term must be the name of one variable.")
  as_utf8(term)
}

# Both as numbers and as text, since Python knows which the variable takes.
python_values <- function(values, name) {
  if (!is.atomic(values) || !length(values) || anyNA(values)) refuse(name, " must hold numbers or levels, without NA.")
  values <- readable(values)
  list(text = text_list(values), numbers = if (!is_label(values)) pack(unclass(values)))
}

as_findings <- function(fields) structure(list2DF(fields$table), notes = fields$notes, class = c("sdrbinary_findings", "data.frame"))

print.sdrbinary_findings <- function(x, digits = 3, ...) {
  print.data.frame(x, digits = digits, row.names = FALSE, ...)
  print_notes(attr(x, "notes"))
  invisible(x)
}

adjusted_effects <- function(fit, exponentiate = FALSE, conf.level = 0.95) {
  fit <- current_fit(fit, "adjusted_effects")
  check_flag(exponentiate, "exponentiate")
  adjusting <- adjusting_of(fit)
  table <- data.frame(
    class = rep(fit$classes[-1], each = length(adjusting$center)), term = names(adjusting$center),
    estimate = c(adjusting$coefficients), std.error = sqrt(diag(adjusting$covariance, names = FALSE))
  )
  table$statistic <- table$estimate / table$std.error
  table$p.value <- 2 * stats::pt(-abs(table$statistic), adjusting$df)
  margin <- critical_value(conf.level, adjusting$df) * table$std.error
  table[c("conf.low", "conf.high")] <- list(table$estimate - margin, table$estimate + margin)
  ratios <- if (isTRUE(exponentiate)) c("estimate", "conf.low", "conf.high") else character()
  table[ratios] <- lapply(table[ratios], exp)
  if (length(fit$classes) == 2) table[-1] else table
}

marginal_effects <- function(fit, conf.level = 0.95, dummy = TRUE) {
  fit <- current_fit(fit, "marginal_effects")
  check_flag(dummy, "dummy")
  alpha <- 1 - check_level(conf.level)
  as_findings(ask_with_variables(fit, "marginal_effects", "marginal_effects()", alpha, dummy, in_python = "fit.get_margeff()"))
}

risk_contrast <- function(fit, term, from, to, conf.level = 0.95) {
  fit <- current_fit(fit, "risk_contrast")
  if (length(from) != 1 || length(to) != 1) refuse("from and to must each be one value.")
  values <- list(python_values(from, "from"), python_values(to, "to"))
  as_findings(ask_with_variables(fit, "contrast", "risk_contrast()", check_variable(term), values, 1 - check_level(conf.level)))
}

average_risk <- function(fit, term, values = NULL, conf.level = 0.95) {
  fit <- current_fit(fit, "average_risk")
  values <- if (!is.null(values)) python_values(values, "values")
  as_findings(ask_with_variables(fit, "average_risk", "average_risk()", check_variable(term), values, 1 - check_level(conf.level)))
}

sufficiency_test <- function(fit) {
  name <- deparse1(substitute(fit))
  fit <- current_fit(fit, "sufficiency_test")
  if (is.null(fit$risk$errors)) refuse_without_likelihood(fit, "sufficiency_test()")
  test <- inference_of(fit, "tests")$sufficiency
  structure(class = "htest", list(
    statistic = c("X-squared" = test[1]), parameter = c(df = test[2]), p.value = test[3], data.name = shortened(name),
    method = paste0("Sufficiency test of d = ", fit$d), alternative = "the predictors say more than the directions carry"
  ))
}
