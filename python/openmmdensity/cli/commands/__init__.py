"""The commands: each module here is one, and has its name.

The first line of its docstring is its help, ``configure(parser)`` adds its arguments, and ``run(args)`` does the work.
It imports slow libraries inside ``run``, and reports bad input by raising.
"""
