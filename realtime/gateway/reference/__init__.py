"""The protocol's reference, generated from the declarations: OpenAPI, JSON Schema, TypeScript and tables."""
