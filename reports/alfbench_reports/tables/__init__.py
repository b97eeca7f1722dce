"""One table model, and the tables that the terminal, HTML, LaTeX and Markdown all show."""
