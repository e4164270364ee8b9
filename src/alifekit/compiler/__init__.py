"""The compiled engine: the tick's own tasks, traced into machine code, with the same bits.

docs/compiler.md says how it works. `runtime/program.py` is the way in.
"""
