# The estimators. Each builds the model matrix in R and calls the Python function of the same name.

# The model matrix of every row, and the rest of what Python fits.
python_request <- function(input, coding, x = encode(input$frame, coding)) {
  y <- input$frame[[1]]
  classes <- if (!is.numeric(y)) levels_of(y)
  tested <- tested_terms(coding)
  c(design_fields(input$design, input[["survey"]]), list(
    estimator = input$estimator, x = pack(x), columns = text_list(coding$columns),
    terms = text_list(tested), y = pack(if (is.numeric(y)) unclass(y) else label_codes(y, classes)),
    levels = text_list(classes), ordered = is.ordered(y), response = as_utf8(names(input$frame)[1]),
    offset_name = input$offset_name, adjust = text_list(coding$labels[input$adjusting]),
    keep = text_list(unique(tested[coding$term %in% which(as.logical(input$kept))])),
    term_variables = term_variables(input, coding), options = input$options, index = pack(row_numbers(input$frame))
  ))
}

fit_model <- function(model, input, tests) {
  weight <- input$used * (input$design$weights %||% 1)
  coding <- learn_coding(input$frame, replace(weight, !is.finite(weight) | weight < 0, 0))
  x <- encode(input$frame, coding)
  coding <- c(coding, plain_labels(model$terms, x), list(apart = model$apart))
  attributes(x) <- NULL # in place, which spares pack() a copy
  fields <- ask_python("fit", python_request(input, coding, x), pack(which(input$used)), tests)
  fit <- new_fit(fields)
  y <- rows_of(input$frame[[1]], input$used)
  class <- if (is.numeric(y)) match(unclass(y), as.double(fit$classes)) else label_codes(y, fit$classes)
  rows <- c(fields$scored, list(names = row.names(input$frame)[input$used], class = class, weights = weight[input$used]))
  fit$scored <- NULL
  fit$recipe$positional <- coding$columns
  list(fit = c(fit, list(coding = coding), model[c("formula", "terms", "variables", "prototypes", "offset", "unrepeatable")]), rows = new_rows_held(rows, fit))
}

# The event as Python will know the classes: numbers as numbers, and all else as text.
event_label <- function(event, y) {
  if (is.null(event)) return(NULL)
  if (!is.atomic(event) || length(event) != 1) refuse("event must be the label of one class.")
  number <- suppressWarnings(as.double(event))
  if (is.numeric(y) && !is.na(number)) number else as_utf8(as.character(if (is.logical(y) && number %in% 0:1) number == 1 else event))
}

estimator <- function(name) {
  force(name)
  function(formula, data, subset, weights, na.action, d = NULL, ..., offset, cluster, strata, design = NULL,
           adjust = NULL, keep = NULL, missing = "drop", tests = NULL, rows = TRUE) {
    call <- match.call()
    if (is.function(call[[1]])) call[[1]] <- as.call(list(quote(`::`), quote(sdrbinary), as.name(name)))
    check_flag(tests, "tests")
    check_flag(rows, "rows")
    options <- python_options(with_seed(list(d = d, ..., missing = missing)))
    if (is.character(formula) && length(formula) == 1) formula <- stats::as.formula(formula, parent.frame())
    if (!inherits(formula, "formula")) refuse("The first argument must be a formula, as in y ~ .")
    # These are looked up among the columns.
    unevaluated <- substitute(list(subset = subset, weights = weights, cluster = cluster, strata = strata, offset = offset))
    absent <- c(base::missing(subset), base::missing(weights), base::missing(cluster), base::missing(strata), base::missing(offset))
    unevaluated <- as.list(unevaluated)[-1][!absent]
    if (!is.null(design)) {
      check_beside_design(names(call), options$weight_type)
      design <- read_design(design)
      if (any(design$survey$fraction > 0) && (name != "wopg" || !ask_python("is_refined", options))) {
        refuse_design("has an fpc, and this estimator takes its errors from a bootstrap", "Leave fpc out, or use wopg's default fit.")
      }
      data <- design$data
      unevaluated <- c(unevaluated, design$columns)
      options$weight_type <- "sampling"
    }
    if (!base::missing(data) && inherits(data, c("survey.design", "svyrep.design"))) refuse("Pass a survey's design by name: design = .")
    model <- model_rows(formula, if (!base::missing(data)) data, adjust, unevaluated, design$taken)
    if (isFALSE(rows)) check_shareable(model)
    screen_columns(model$rows, options$weight_type)
    options$event <- event_label(options[["event"]], model$rows$frame[[1]])
    if (base::missing(na.action)) na.action <- getOption("na.action", stats::na.fail)
    input <- c(apply_na_action(model$rows, na.action, identical(missing, "impute")), list(
      estimator = name, options = options, adjusting = model$adjusting,
      kept = if (length(keep)) kept_terms(keep, model$terms, model$adjusting),
      offset_name = model$offset_name, survey = design$survey
    ))
    fitted <- fit_model(model, input, tests)
    if (isFALSE(rows)) fitted$fit <- without_rows(fitted$fit)
    attr(input$frame, "terms") <- NULL # they take p by p numbers, so a fit holds them once
    held <- if (!isFALSE(rows)) c(fitted$rows, list(na.action = input[["na.action"]], input = input))
    structure(c(fitted$fit, list(call = without_data(call)), held), class = "sdrbinary")
  }
}

wopg <- estimator("wopg")
sir <- estimator("sir")
save <- estimator("save")
phd <- estimator("phd")
dr <- estimator("dr")
pre <- estimator("pre")
pwsvm <- estimator("pwsvm")

# sdrbinary::save stays off the search path, where it would break every script that calls base's save.
.onAttach <- function(libname, pkgname) {
  rm(list = "save", envir = as.environment(paste0("package:", pkgname)))
}

ladle <- function(fit, n_boot = NULL, ...) {
  fit <- current_fit(fit, "ladle")
  if (is.null(fit[["input"]]) && !is.null(fit$ladle) && is.null(n_boot) && !...length()) return(fit$ladle)
  options <- python_options(with_seed(list(n_boot = n_boot, ...)))
  new_ladle(ask_about(fit, "ladle", "ladle()", options, in_python = "fit.ladle().to_rds(path)"))
}
