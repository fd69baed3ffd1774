//! Schemas in the forms that the API takes.
