"""The words that all loaders share: process, load, failure, trail."""
