"""The fault harness. `docs/reliability.md` says what it proves and how to run it.

`traffic` acts as users do and writes a `history`. Meanwhile `faults` strike the `cluster`, as a `schedule`
orders. `model` works out what the history proves, and `checker` holds that against the promises.
"""
