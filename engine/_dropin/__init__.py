"""Makes `import mxnet` mean this package.

The folder `path/` holds one tiny package called `mxnet`. Having that folder on `sys.path` is the mechanism, so a
process that never imports mxnet runs only `_engine_dropin`, a few lines that make that import safe among threads.
"""
