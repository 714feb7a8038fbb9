"""The types that all loaders share: process, load, failure, trail."""
