# Users' names and labels, and the conditions that quote them.

`%||%` <- function(x, otherwise) if (is.null(x)) otherwise else x

# In the C locale, enc2utf8 would turn the bytes of an accented letter into "<c3><a9>".
as_utf8 <- function(text) {
  text <- as.character(text)
  if (!l10n_info()[["Latin-1"]] && length(text)) {
    Encoding(text)[Encoding(text) == "unknown" & validUTF8(text)] <- "UTF-8"
  }
  enc2utf8(text)
}

quoted <- function(text, most = 10) {
  shown <- encodeString(as.character(utils::head(text, most)), quote = "'")
  paste(c(shown, if (length(text) > most) paste("and", length(text) - most, "more")), collapse = ", ")
}

refuse <- function(..., class = NULL, problems = NULL) {
  stop(errorCondition(paste0(...), problems = problems, class = c(class, "sdrbinary_error")))
}

# Methods must accept `...`, which would swallow a misspelt argument.
refuse_extra <- function(...) {
  if (...length()) refuse("Unused argument: ", quoted(...names() %||% "(unnamed)"), ".")
}

check_flag <- function(value, name) {
  if (!is.null(value) && !isTRUE(value) && !isFALSE(value)) refuse(name, " must be TRUE, FALSE or NULL.")
}
