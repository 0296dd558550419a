"""Makes `import mxnet` mean this package.

The folder `path/` holds one tiny package called `mxnet`. Having that folder on `sys.path` is the whole mechanism, so
a process that never imports mxnet runs none of this code.
"""
