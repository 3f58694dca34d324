"""Everything that writes to the database. Pages, the API and tasks all come through here."""
