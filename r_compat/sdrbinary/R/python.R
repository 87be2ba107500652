# Calls to Python. Their other half is the Python package session.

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
  reg.finalizer(python, function(state) state$session$stop_workers(), onexit = TRUE)
  python$session
}

# Python's DataWarning becomes the class sdrbinary_data_warning, and so on.
condition_class <- function(name) paste0("sdrbinary_", tolower(gsub("([a-z])([A-Z])", "\\1_\\2", name)))

# Ctrl-C stops Python first, and R only once Python has returned. See `_interruptible` in the session.
answer_of <- function(action, arguments) {
  session <- python_session()
  ask <- function() do.call(session$answer, c(list(action), arguments))
  force(arguments)
  if (!session$HANDLER_CALLS_R) return(ask())
  reply <- suspendInterrupts(ask())
  if (identical(reply$error$message, "Interrupted.")) Sys.sleep(0.1) # where R acts on its pending interrupt
  reply
}

ask_python <- function(action, ...) {
  reply <- unpack(answer_of(action, list(...)))
  for (heard in reply$warnings) {
    if (identical(heard$problems[1][[1]]$kind, "dropped")) next # as in glm, only the summary counts such rows
    warning(warningCondition(worded(heard), class = unique(c(condition_class(heard$classes), "sdrbinary_warning"))))
  }
  if (!is.null(reply$error)) {
    refuse(worded(reply$error), class = condition_class(reply$error$classes), problems = reply$error$problems)
  }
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

current_fit <- function(fit, caller) {
  if (!inherits(fit, "sdrbinary")) refuse(caller, "() needs a fit from wopg() or another estimator.")
  current(fit)
}

refuse_version_1 <- function(fit, what) {
  again <- if (is.null(fit[["call"]])) "Fit it again in Python, and export it." else "Fit it again, with update(fit)."
  refuse(what, " needs more than version 0.1.0 saved in this fit. ", again, class = "sdrbinary_version_error")
}

refuse_without_likelihood <- function(fit, what) {
  if (!is.null(fit$migrated_from)) refuse_version_1(fit, what)
  refuse(what, " needs the likelihood of a refined fit, and ", fit$estimator, " has none. Fit with wopg, and leave refine at its default.")
}

# The rows and the options of a fit that was made in R.
input_of <- function(fit, what, in_python = NULL) {
  input <- fit[["input"]]
  if (!is.null(input)) {
    attr(input$frame, "terms") <- fit$terms
    return(input)
  }
  if (is.null(fit[["call"]])) {
    advice <- if (!is.null(in_python)) paste0(" In Python, call ", in_python, ".")
    refuse(what, " needs the predictors, which a fit made in Python does not hold.", advice)
  }
  if (!is.null(fit$migrated_from)) refuse_version_1(fit, what)
  refuse(what, " needs the rows of the fit, which was made with rows = FALSE.")
}

# What Python needs to find a fit that was made in R by its numbers, or else to repeat it.
saved_fields <- function(fit, what, in_python = NULL) {
  list(request = python_request(input_of(fit, what, in_python), fit$coding), loadings = pack(fit$loadings))
}

ask_about <- function(fit, action, what, ..., in_python = NULL) ask_python(action, saved_fields(fit, what, in_python), ...)
