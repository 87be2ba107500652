# The user's own variables, for effects: Python asks for rows with one of them set, and R encodes those.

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
      return(lapply(seq_len(ncol(x)), function(j) list(label = labels[j], name = name, column = j)))
    }
    discrete <- is_label(x) || is.logical(x) || name %in% labelled
    list(list(label = name, name = name, levels = if (discrete) sort(unique(x[counts]), method = "radix")))
  }, data, read)
  data <- c(data, input$variables[setdiff(names(input$variables), read)]) # those that only an offset reads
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

# How the offset of some rows moves when the variable `name` goes from its values `before` to those `after`.
offset_change <- function(fit, name, before, after) {
  parts <- do.call(c, lapply(unname(fit[["offset"]]), operands, "+"))
  changes <- lapply(Filter(function(part) name %in% names_in(part), parts), function(part) {
    if (length(absent <- setdiff(intersect(names_in(part), fit$variables), names(before)))) {
      refuse(quoted(name), " cannot be set, because the offset reads it with ", quoted(absent), ". Fit it again, so that the fit holds both.")
    }
    evaluate_in(list(part), fit, after)[[1]] - evaluate_in(list(part), fit, before)[[1]]
  })
  Reduce(`+`, changes, 0)
}

# What Python's `Variables` reads, for the rows of `data`, whose offsets are `offset`.
python_variables <- function(fit, each, data, offset) {
  offset <- rep_len(offset %||% 0, nrow(data))
  encode_rows <- function(rows, number, value) {
    rows <- unpack(rows)
    before <- data[rows, , drop = FALSE]
    after <- if (number > 0) set_variable(before, each[[number]], unpack(value)) else before
    change <- if (number > 0) offset_change(fit, each[[number]]$name, before, after) else 0
    pack(cbind(terms_matrix(fit, after), offset[rows] + change))
  }
  variables <- lapply(each, function(variable) {
    values <- data[[variable$name]]
    numbers <- if (is.null(variable$levels)) pack(unclass(if (is.matrix(values)) values[, variable$column] else values))
    list(name = as_utf8(variable$label), levels = text_list(variable$levels), numbers = numbers)
  })
  # An error may not unwind through Python.
  encode <- function(rows, number, value) tryCatch(suppressWarnings(encode_rows(rows, number, value)), error = conditionMessage)
  list(each = variables, size = nrow(data), encode = encode)
}

# The rows to average over: a flag for each row that went to Python, or the variables of another table.
python_target <- function(fit, input, each, newdata) {
  if (is.null(newdata)) return(list(flags = NULL, variables = NULL))
  if (is.logical(newdata) && is.null(dim(newdata))) {
    if (length(newdata) == sum(input$used)) newdata <- replace(input$used, input$used, newdata)
    if (length(newdata) != length(input$used)) {
      refuse("newdata has ", counted(length(newdata)), " flags, but the fit used ", counted(sum(input$used)), " rows.")
    }
    return(list(flags = pack(newdata %in% TRUE), variables = NULL))
  }
  data <- as_table(newdata, fit$recipe$positional)
  if (!nrow(data)) refuse("newdata has no rows.")
  terms_matrix(fit, data) # names any fault of the columns
  list(flags = NULL, variables = python_variables(fit, each, data, new_offset(fit, data, NULL)))
}
