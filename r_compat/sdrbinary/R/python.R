# The only file that touches Python. Its other half is session.py.

python <- new.env()

python_session <- function() {
  if (!is.null(python$session)) return(python$session)
  if (!requireNamespace("reticulate", quietly = TRUE)) {
    refuse("Fitting needs the R package reticulate: install.packages(\"reticulate\").",
      class = "sdrbinary_python_error"
    )
  }
  python$session <- tryCatch(reticulate::import("sdrbinary.r_compat.session"), error = function(cause) {
    tried <- if (reticulate::py_available()) reticulate::py_config()$python else Sys.getenv("RETICULATE_PYTHON")
    refuse(
      "Fitting needs the Python package sdrbinary, which could not be loaded",
      if (nzchar(tried)) paste0(" by the interpreter ", tried) else " because no Python was found", ".\n",
      "Install it with: ", if (nzchar(tried)) shQuote(tried) else "python3",
      " -m pip install <folder or wheel of sdrbinary>\n",
      "Or restart R with the environment variable RETICULATE_PYTHON set to an interpreter that has it.\n",
      "The cause: ", conditionMessage(cause),
      class = "sdrbinary_python_error"
    )
  })
  python$session
}

# Python's DataWarning becomes the class sdrbinary_data_warning, and so on.
condition_class <- function(name) paste0("sdrbinary_", tolower(gsub("([a-z])([A-Z])", "\\1_\\2", name)))

ask_python <- function(action, ...) {
  reply <- python_session()$answer(action, ...)
  for (heard in reply$warnings) {
    warning(warningCondition(heard$message, class = c(condition_class(heard$class), "sdrbinary_warning")))
  }
  if (!is.null(reply$error)) refuse(reply$error$message, class = condition_class(reply$error$class))
  reply$value
}

# Vectors of text go as lists, or one of length one would arrive as a string.
text_list <- function(text) as.list(as_utf8(text))

python_options <- function(options) {
  given <- names(options)
  if (is.null(given) || !all(nzchar(given)) || anyDuplicated(given)) {
    refuse("Each option after d must be given once, by name.")
  }
  for (name in given[vapply(options, function(value) is.atomic(value) && length(value) > 0, NA)]) {
    # reticulate would turn NA into TRUE, -2147483648 or "NA".
    if (anyNA(options[[name]])) refuse(name, " must not be NA.")
    options[[name]] <- as.vector(options[[name]])
  }
  options
}

# Drawn from R's generator, so that set.seed governs.
with_seed <- function(options) {
  options$random_state <- options[["random_state"]] %||% sample.int(.Machine$integer.max, 1)
  options
}

python_request <- function(input) {
  list(
    estimator = input$estimator,
    x = input$x,
    columns = text_list(input$columns),
    terms = text_list(input$column_terms),
    y = pack(input$y),
    levels = text_list(levels(input$y)),
    response = as_utf8(input$response),
    weights = if (!is.null(input$weights)) pack(input$weights),
    options = input$options
  )
}

# Runs an action on a fit that was made in R, from the numbers and the seed that it keeps.
ask_about <- function(fit, action, ...) {
  ask_python(action, python_request(fit[["input"]]), pack(fit$loadings), ...)
}
