"""The order in which the causes' rules are asked. Each list is imported only when it is needed."""
