"""The former home of `category_values`."""

from nbstore.storage.classifier_sql import category_values

__all__ = ["category_values"]
