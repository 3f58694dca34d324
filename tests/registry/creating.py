from registry.versions.operations import templates, versions


def create_template(name, content, author, message=""):
    """v1 of a new template, as an import with no original files would leave it."""
    return templates.begin(name, versions.prepare(content, {}), author, message)
