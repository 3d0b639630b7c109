"""The CUDA back end, on gsplat. Of its modules, only `checks` can be imported without torch."""
