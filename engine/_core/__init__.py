"""The native core: scheduler, storage, plan runner and kernels, behind the C ABI in abi.pxd."""
