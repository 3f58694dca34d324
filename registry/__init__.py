"""The registry: templates, their versions and labels, and the pages and API over them."""
