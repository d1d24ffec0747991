"""Getting records into a model, and out again, exactly once. Both kinds of model share this."""
