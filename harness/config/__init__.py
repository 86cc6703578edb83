"""YAML with line numbers: documents, fields, conditions, and the mistakes in them."""
