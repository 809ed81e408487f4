"""A SIMULATED engine with SGLang's command line, routes and log format. It loads no model.

It is copied onto lab hosts, so it uses only the standard library and relative imports.
"""
