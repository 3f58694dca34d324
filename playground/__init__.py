"""The playground: edit a template beside the tokens that it gives."""
