"""A page as text, HTML, LaTeX or CSV. In each, users' names and labels stay text."""
