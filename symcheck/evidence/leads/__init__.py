"""What may lie behind a logged error, likeliest first.

A simulation can show why a load fails. A log only shows that it did, so its words and the release
catalogue give leads. The engine offers each lead to the causes, as it offers them failures.
"""
