"""The dashboard's pages, a module for each question that they answer. Their templates are in ../pages."""
