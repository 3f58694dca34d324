"""`rolecall play`: the playground for one person and one template, with no account, database or worker."""
